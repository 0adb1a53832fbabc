"""The summary of a run: how good each method is. The terminal ends in it, and the report begins with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from .._contracts.metric import MetricInfo
from .._scores.divisions import without_budget
from .._scores.standings import Standing, TaskStandings
from .score_tables import passes_cell, rank_cell, score_cell
from .table import Row, Score, Table, Value, shown
from .wording import (
    PASSES,
    VERDICT_BASIS,
    best_published,
    certification_notes,
    division_lines,
    division_name,
    verdict_lines,
    weak_spot_lines,
)

_LONGEST_NAME, _SHORTEST_TASK = 24, 16
_RANK = "Rank: the places that the evidence allows, among the published methods of its cheapest division."
_RANKS = "Rank: the places that the evidence allows, among this run's methods and the division's published ones."
_CONTROL = "A control is a map that explains nothing. A good method beats it."


@dataclass(frozen=True)
class Prose:
    lines: Sequence[str]
    heading: str = ""
    kind: Literal["plain", "list", "verdict", "legend"] = "plain"


@dataclass(frozen=True)
class RunSummary:
    methods: Sequence[str]
    tables: Sequence[Table]
    prose: Sequence[Prose]


def summary_of(tasks: Sequence[TaskStandings], width: int | None = None) -> RunSummary:
    """Names are cut only if there is a `width` to keep to, and only as far as that needs."""
    scored = [task for task in tasks if task.scored]
    results = [result for task in tasks for result in task.results]
    methods = list(dict.fromkeys(result.method.label for result in results if not result.method.control))
    alone = len(methods) == 1
    tables = [_one_method(methods[0], scored, width)] if alone else list(map(_several_methods, scored))
    prose = [
        Prose([*division_lines(scored), *_remarks(tasks)]),
        *(_weak_spots(label, scored, named=not alone) for label in methods),
        *(Prose(verdict_lines(task), f"Verdict on {task.task.name}. {VERDICT_BASIS}", "verdict") for task in tasks),
        Prose(_legend(scored, _RANK if alone else _RANKS), kind="legend"),
    ]
    tables += _own_metrics(scored, width and _LONGEST_NAME)
    return RunSummary(methods, [table for table in tables if table.rows], [each for each in prose if each.lines])


def _one_method(label: str, tasks: Sequence[TaskStandings], width: int | None) -> Table:
    header = ["Task", "Score (95% interval)", "Passes", "Rank", "Best published", "Best control"]
    for longest in range(_LONGEST_NAME, 7, -1) if width else [None]:
        rows: list[Row] = [
            [
                _short(task.task.name, longest and max(longest, _SHORTEST_TASK)),
                score_cell(task, row),
                _passes(row),
                rank_cell(task, row) or None,
                _rival(task, task.published[0] if task.published else None, longest),
                _rival(task, task.best_control, longest),
            ]
            for task in tasks
            for row in task.methods
        ]
        table = Table(header, rows, _short(f"Method: {label}", width))
        if width and max(map(len, table.text().splitlines())) <= width:
            break
    return table


def _passes(row: Standing) -> Value:
    """Without the fitting, and without words, for which the screen has no room."""
    value = passes_cell(row).value
    return None if isinstance(value, str) else value


def _rival(task: TaskStandings, row: Standing | None, longest: int | None) -> str | None:
    if row is None or row.score is None:
        return None
    return f"{_short(without_budget(row.label), longest)} {shown(row.score.mean, task.metric).rjust(5)}"


def _several_methods(task: TaskStandings) -> Table:
    listed = [*task.methods, *filter(None, [task.best_control])]
    rows: list[Row] = [[row.label, score_cell(task, row), _passes(row), rank_cell(task, row) or None] for row in listed]
    notes = [best_published(task)] if task.published else []
    title = f"{task.task.name}: {division_name(task.cap)}" if task.cap else task.task.name
    return Table(
        ["Method", "Score (95% interval)", "Passes", "Rank"], rows, title, notes, rule_before=len(task.methods)
    )


def _own_metrics(tasks: Sequence[TaskStandings], longest: int | None) -> Iterator[Table]:
    """Those that `--metric` added."""
    methods = [row for task in tasks for row in task.methods]
    added = [each for row in methods for each in row.result.metrics if each.name not in row.result.task.metrics]
    if metrics := {each.name: each for each in added}:
        rows: list[Row] = [
            [
                _short(row.result.task.name, longest),
                _short(row.label, longest),
                *(Score.of(row.summary.metrics.get(name), metric) for name, metric in metrics.items()),
            ]
            for row in methods
        ]
        yield Table(["Task", "Method", *(each.title or each.name for each in metrics.values())], rows, left=2)


def _legend(tasks: Sequence[TaskStandings], rank: str) -> list[str]:
    users: dict[MetricInfo, list[str]] = {}
    for task in tasks:
        users.setdefault(task.metric, []).append(task.task.name)
    lines = []
    for metric, names in users.items():
        meaning = (metric.legend or "").partition(": ")[2].partition(". ")[0].rstrip(".")
        where = f"On {', '.join(names)}, the" if len(users) > 1 else "The"
        unit = ", in percent" if metric.is_share else ""
        opening = f"{where} score is {metric.name}{unit}"
        lines.append(f"{opening}: {meaning}." if meaning else f"{opening}.")
    lines.append(PASSES)
    if any(task.published and task.cap for task in tasks):
        lines.append(rank)
    return [*lines, _CONTROL] if tasks else []


def _remarks(tasks: Sequence[TaskStandings]) -> list[str]:
    """What was not scored, and what the scores must not be taken for."""
    unscored: dict[tuple[str, str, str | None], list[str]] = {}
    for result in (result for task in tasks for result in task.results):
        in_the_verdict = result.status == "skipped" and result.task.own_data
        if result.status != "ok" and not result.method.control and not in_the_verdict:
            unscored.setdefault((result.method.label, result.status, result.reason), []).append(result.task.name)
    lines = [
        f"{label} {'failed' if status == 'failed' else 'was skipped'} on {', '.join(names)}: {str(reason).rstrip('.')}."
        for (label, status, reason), names in unscored.items()
    ]
    records = [task.reference for task in tasks]
    for record in records:
        if record.task.own_data or not record.summary:
            lines += certification_notes(record)
        elif left_out := sum(not trial.counted for trial in record.trials if record.task.ranked):
            lines.append(f"On {record.task.name}, {left_out} of {len(record.trials)} trials lack a certificate.")
    if names := [each.task.name for each in records if each.summary and not each.task.complete]:
        lines.append(f"Not run at the task's own size, so not comparable with its board: {', '.join(names)}.")
    if names := [each.task.name for each in records if each.summary and each.summary.interval_over == "samples"]:
        lines.append(f"Too few models, so intervals are over inputs and may be too narrow: {', '.join(names)}.")
    if any(each.source.stand_in and each.summary for each in records):
        lines.append("The data are stand-ins, which ship in the package. `--suite standard` has real data.")
    return lines


def _weak_spots(label: str, tasks: Sequence[TaskStandings], *, named: bool) -> Prose:
    ranked = [task for task in tasks if task.task.ranked and not task.task.own_data]
    rows = [row for task in ranked for row in task.methods if row.label == label]
    spots = weak_spot_lines(rows) or ["None stands out on these tasks."]
    return Prose(spots if rows else [], f"Weak spots of {label}" if named else "Weak spots", "list")


def _short(name: str, longest: int | None) -> str:
    return name if longest is None or len(name) <= longest else f"{name[: longest - 3]}..."
