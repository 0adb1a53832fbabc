"""The summary of a run: how good each method is. The terminal ends in it, and the report begins with it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .._contracts.metric import MetricInfo
from .._scores.rows import Standing
from .._scores.standings import TaskStandings
from .captions import definitions
from .names import shortened
from .region_table import is_scored_on_regions, region_tables
from .score_tables import check_cells, passes_value, rank_cell, score_cell
from .table import Cell, Row, Score, Table, shown
from .verdict import verdict_heading, verdict_lines
from .wording import (
    CONTROL,
    PASSES,
    best_control_lines,
    best_published,
    certification_notes,
    division_lines,
    division_name,
    listed,
    rank_legend,
    rival_name,
    weak_spot_lines,
)

_LONGEST_NAME, _SHORTEST_NAME, _SHORTEST_TASK = 32, 7, 16
_BEAT_CONTROLS = "A score means little unless it beats the controls."


@dataclass(frozen=True)
class Prose:
    lines: Sequence[str]
    heading: str = ""
    kind: Literal["plain", "list", "verdict", "legend"] = "plain"


@dataclass(frozen=True)
class RunSummary:
    methods: Sequence[str]
    headline_tables: Sequence[Table]
    added_tables: Sequence[Table]
    """Of the metrics that `--metric` added."""
    prose: Sequence[Prose]

    @property
    def tables(self) -> list[Table]:
        return [*self.headline_tables, *self.added_tables]


def summary_of(tasks: Sequence[TaskStandings], width: int | None = None) -> RunSummary:
    """Summarise a run. For one method, names are cut if there is a `width` to keep to, and only as far as needed."""
    scored = [task for task in tasks if task.scored]
    methods = _methods_in(tasks)
    alone = len(methods) == 1
    rivals = "published methods" if alone else "this run's methods and the published ones"
    added = list(_own_metrics(scored, _LONGEST_NAME if width else width))
    prose = [
        Prose([*division_lines(scored), *_remarks(tasks)]),
        *_weak_spots(methods, scored),
        *(Prose(verdict_lines(task), verdict_heading(task), "verdict") for task in tasks),
        Prose(_legend(scored, rank_legend(rivals)), kind="legend"),
    ]
    return RunSummary(methods, headline_tables(tasks, width), added, [block for block in prose if block.lines])


def headline_tables(tasks: Sequence[TaskStandings], width: int | None) -> list[Table]:
    """Return the tables of the tasks' headlines, with the paper's first.

    A terminal prints each as it is ready, so a metric or a control is defined under the first table that has it.
    """
    scored = [task for task in tasks if task.scored]
    methods = _methods_in(tasks)
    other_tasks = [task for task in scored if not is_scored_on_regions(task)]
    if len(methods) == 1:
        tables = _within(width, lambda longest: region_tables(scored, all_intervals=False, longest=longest))
        tables += _within(width, lambda longest: _one_method(methods[0], other_tasks, longest))
    else:
        tables = [*region_tables(scored, all_intervals=False), *map(_several_methods, other_tasks)]
    return _defined_once([table for table in tables if table.rows], set(_key(scored)))


def _defined_once(tables: Sequence[Table], key: set[str]) -> list[Table]:
    """Keep each line of the `key` under only the first table that has it."""
    said: set[str] = set()
    shortened_tables = []
    for table in tables:
        shortened_tables.append(replace(table, notes=[note for note in table.notes if note not in said]))
        said |= key.intersection(table.notes)
    return shortened_tables


def _methods_in(tasks: Sequence[TaskStandings]) -> list[str]:
    labels = []
    for task in tasks:
        labels += [result.method.label for result in task.results if not result.method.control]
    return list(dict.fromkeys(labels))


def _within(width: int | None, make_tables: Callable[[int | None], list[Table]]) -> list[Table]:
    """Make the tables with ever shorter names, until they fit."""
    tables = make_tables(None)
    for longest in range(_LONGEST_NAME, _SHORTEST_NAME, -1):
        lines = []
        for table in tables:
            lines += replace(table, notes=()).text().splitlines()
        if width is None or all(len(line) <= width for line in lines):
            break
        tables = make_tables(longest)
    return tables


def _one_method(label: str, tasks: Sequence[TaskStandings], longest: int | None) -> list[Table]:
    """Make a table for each metric, with a row for each task."""
    longest_task = longest_label = longest
    if longest:
        longest_task = max(longest, _SHORTEST_TASK)
        longest_label = 2 * longest
    rows: dict[MetricInfo, list[Row]] = defaultdict(list)
    notes: dict[MetricInfo, list[str]] = defaultdict(list)
    for task in tasks:
        for row in task.methods:
            for check, score in zip(task.checks, check_cells(task, row), strict=True):
                notes[task.metric].append(f"{check.title or check.name} on {task.task.name}: {Cell(score).text}")
            rows[task.metric].append(
                [
                    shortened(task.task.name, longest_task),
                    score_cell(task, row),
                    passes_value(row),
                    rank_cell(task, row) or None,
                    _rival(task, task.published[0] if task.published else None, longest),
                    _rival(task, task.best_control, longest),
                ]
            )
    tables = []
    for metric, metric_rows in rows.items():
        header = ["Task", _score_heading(metric), "Passes", "Rank", "Best other method", "Best control"]
        title = f"{metric.title or metric.name}: {shortened(label, longest_label)}"
        key = _key([task for task in tasks if task.metric == metric])
        tables.append(Table(header, metric_rows, title, [*notes[metric], *key]))
    return tables


def _key(tasks: Sequence[TaskStandings]) -> list[str]:
    """Define some tasks' headline metrics and best controls."""
    metrics: dict[str, MetricInfo] = {}
    for task in tasks:
        metrics |= {metric.name: metric for metric in (task.metric, *task.checks)}
    return [*definitions(metrics.values()), *best_control_lines(tasks)]


def _score_heading(metric: MetricInfo) -> str:
    return f"{metric.title or metric.name} (95% CI)"


def _rival(task: TaskStandings, row: Standing | None, longest: int | None) -> str | None:
    if row is None or row.score is None:
        return None
    return f"{shortened(rival_name(task, row), longest)} {shown(row.score.mean, task.metric).rjust(5)}"


def _several_methods(task: TaskStandings) -> Table:
    shown_rows = list(task.methods)
    if task.best_control:
        shown_rows.append(task.best_control)
    rows: list[Row] = [
        [row.label, score_cell(task, row), *check_cells(task, row), passes_value(row), rank_cell(task, row) or None]
        for row in shown_rows
    ]
    notes = [best_published(task)] if task.published else []
    title = f"{task.metric.title or task.metric.name} on {task.task.name}"
    if task.cap:
        title += f", {division_name(task.cap)}"
    header = [
        "Method",
        _score_heading(task.metric),
        *(check.title or check.name for check in task.checks),
        "Passes",
        "Rank",
    ]
    return Table(header, rows, title, [*notes, *_key([task])], rule_before=len(task.methods))


def _own_metrics(tasks: Sequence[TaskStandings], longest: int | None) -> Iterator[Table]:
    """Yield a table of the metrics that `--metric` added, if there are any."""
    methods = []
    for task in tasks:
        methods += task.methods
    added = {}
    for row in methods:
        for metric in row.result.metrics:
            if metric.name not in row.result.task.metrics:
                added[metric.name] = metric
    if not added:
        return
    rows: list[Row] = []
    for row in methods:
        scores = [Score.of(row.summary.metrics.get(name), metric) for name, metric in added.items()]
        rows.append([shortened(row.result.task.name, longest), shortened(row.label, longest), *scores])
    titles = [metric.title or metric.name for metric in added.values()]
    yield Table(["Task", "Method", *titles], rows, left=2)


def _legend(tasks: Sequence[TaskStandings], rank: str) -> list[str]:
    lines = [PASSES]
    if any(task.published and task.cap for task in tasks):
        lines.append(rank)
    if not any(map(is_scored_on_regions, tasks)):  # or else the first table's own note says this
        lines.append(CONTROL)
    if not all(map(is_scored_on_regions, tasks)):
        lines.append(_BEAT_CONTROLS)
    return lines if tasks else []


def _remarks(tasks: Sequence[TaskStandings]) -> list[str]:
    """Say what was not scored, and what the scores must not be taken for."""
    lines = _unscored_lines(tasks)
    records = [task.reference for task in tasks]
    for record in records:
        if record.task.own_data or not record.summary:
            lines += certification_notes(record)
        elif record.task.ranked:
            left_out = sum(not trial.counted for trial in record.trials)
            if left_out:
                lines.append(f"On {record.task.name}, {left_out} of {len(record.trials)} trials lack a certificate.")

    cut_down = [task for task in tasks if task.reference.summary and not task.task.complete]
    names = [task.task.name for task in cut_down if task.published]
    if names:
        lines.append(f"Run on part of the task, and compared with published scores on that part: {', '.join(names)}.")
    names = [task.task.name for task in cut_down if not task.published]
    if names:
        lines.append(f"Not run at the task's full size, so not comparable with its board: {', '.join(names)}.")
    names = [record.task.name for record in records if record.summary and record.summary.interval_over == "samples"]
    if names:
        lines.append(f"On {listed(names)}, intervals and ranks cover the choice of inputs, but not retraining.")
    if any(record.source.stand_in and record.summary for record in records):
        lines.append("These are demo data, which ship in the package. For real data, pass --suite standard.")
    return lines


def _unscored_lines(tasks: Sequence[TaskStandings]) -> list[str]:
    unscored: dict[tuple[str, str, str | None], list[str]] = defaultdict(list)
    for task in tasks:
        for result in task.results:
            in_the_verdict = result.status == "skipped" and result.task.own_data
            if result.status != "ok" and not result.method.control and not in_the_verdict:
                unscored[result.method.label, result.status, result.reason].append(result.task.name)
    # Methods with the same outcome on the same tasks share a line.
    methods = defaultdict(list)
    for (label, status, reason), names in unscored.items():
        methods[status, ", ".join(names), str(reason).rstrip(".")].append(label)
    lines = []
    for (status, where, reason), labels in methods.items():
        subject = labels[0] if len(labels) == 1 else f"Each of {listed(labels)}"
        outcome = "failed" if status == "failed" else "was skipped"
        lines.append(f"{subject} {outcome} on {where}: {reason}.")
    return lines


def _weak_spots(methods: Sequence[str], tasks: Sequence[TaskStandings]) -> list[Prose]:
    rows = defaultdict(list)
    for task in tasks:
        if task.task.ranked and not task.task.own_data:
            for row in task.methods:
                rows[row.label].append(row)
    spots = {label: weak_spot_lines(rows[label]) for label in methods if label in rows}
    if len(methods) == 1:
        return [Prose(lines or ["None stands out on these tasks."], "Weak spots", "list") for lines in spots.values()]
    blocks = [Prose(lines, f"Weak spots of {label}", "list") for label, lines in spots.items()]
    without_spots = [label for label, lines in spots.items() if not lines]
    if without_spots:
        blocks.append(Prose([f"No weak spot stands out for {listed(without_spots)}."]))
    return blocks
