"""The one screen in which `benchmark evaluate` ends: how good each method is, and what to do next."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .._contracts.metric import MetricInfo
from .._scores.metric_lookup import metrics_of
from .._scores.published import PublishedMethod, published_methods
from .._scores.standings import best_control, ranks_in, standings
from .._scores.summary import by_task, headline_of, scored_in_order
from .._store.records import Estimate, Result
from .score_tables import certification_notes, rank_cell, shown, with_interval
from .table import Table, printable
from .verdict import BASIS, verdicts
from .weak_spots import main_weak_spots

WIDTH, HEIGHT = 100, 45
_LONGEST_NAME = 24
_RANK = "Rank: the places that the evidence allows, among it and the published methods."
_CONTROL = "A control is a map that explains nothing. A good method beats it."


@dataclass(frozen=True)
class _Task:
    """One task's results."""

    results: Sequence[Result]

    @cached_property
    def fullest(self) -> Result:
        return max(self.results, key=lambda result: (result.summary is not None, len(result.trials)))

    @cached_property
    def metric(self) -> MetricInfo:
        return metrics_of(self.fullest)[self.fullest.task.headline]

    @cached_property
    def published(self) -> dict[str, PublishedMethod]:
        return dict(published_methods(self.fullest))

    def score(self, result: Result) -> str:
        return with_interval(headline_of(result), self.metric)

    def rank(self, result: Result) -> str:
        """Among the published methods, or else among the run's."""
        ranks = ranks_in(standings([result], with_published=True)) if self.published else self._own_ranks
        label = result.method.label
        return f"{rank_cell(ranks[label])} of {len(ranks)}" if label in ranks and len(ranks) > 1 else "-"

    @cached_property
    def _own_ranks(self) -> dict[str, tuple[int, int]]:
        return ranks_in(standings(self.results))

    def best_published(self, longest: int = WIDTH) -> str:
        best = max(self.published, key=lambda label: self.published[label].headline.mean, default=None)
        return "-" if best is None else self._named(best, self.published[best].headline, longest)

    def best_control(self, longest: int) -> str:
        best = best_control(self.results)
        return "-" if best is None else self._named(best.method.label, headline_of(best), longest)

    def _named(self, label: str, score: Estimate, longest: int) -> str:
        return f"{_short(label, longest)} {shown(score.mean, self.metric).rjust(5)}"


def screen(results: Sequence[Result], report: Path, next_command: Sequence[str]) -> str:
    """For one method it keeps to WIDTH and HEIGHT, save for a path or a command, which cannot be broken."""
    tasks = [_Task(members) for members in by_task(results).values()]
    scored = [task for task in tasks if task.fullest.summary]
    methods = list(dict.fromkeys(result.method.label for result in results if not result.method.control))
    alone = len(methods) == 1
    tables = [_one_method(methods[0], scored)] if alone else list(map(_several_methods, scored))
    blocks = [table.text().splitlines() for table in [*tables, *_own_metrics(scored)] if table.rows]
    ending = [f"Report: {printable(str(report))}", f"Next:   {printable(shlex.join(next_command))}"]
    prose = [
        _legend(scored),
        _wrapped(_remarks(tasks)),
        *(_weak_spots(label, scored, named=not alone) for label in methods),
        *map(_verdict, tasks),
    ]
    if alone:
        prose = _fitted(prose, HEIGHT - sum(len(block) + 1 for block in blocks) - len(ending))
    return "\n\n".join("\n".join(block) for block in [*blocks, *prose, ending] if block)


def _fitted(blocks: Sequence[list[str]], room: int) -> list[list[str]]:
    """The longest block is cut short, a line at a time, until all fit. Each keeps its first lines."""
    kept = [list(block) for block in blocks if block]
    while sum(len(block) + 1 for block in kept) > room and len(longest := max(kept, key=len, default=[])) > 3:
        longest[-2:] = ["  ... The report has the rest."]
    return kept


def _one_method(label: str, tasks: Sequence[_Task]) -> Table:
    """Names are cut only as far as the width needs."""
    header = ["Task", "Score (95% interval)", "Rank", "Best published", "Best control"]
    own = [
        (task, task.score(result), task.rank(result))
        for task in tasks
        for result in task.results
        if result.method.label == label and result.summary
    ]
    for longest in range(_LONGEST_NAME, 9, -1):
        rows = [
            [_short(task.fullest.task.name, longest), *cells, task.best_published(longest), task.best_control(longest)]
            for task, *cells in own
        ]
        table = Table(header, rows, _short(f"Method: {label}", WIDTH))
        if max(map(len, table.text().splitlines())) <= WIDTH:
            break
    return table


def _several_methods(task: _Task) -> Table:
    rows = [
        [result.method.label, task.score(result), task.rank(result)]
        for result, _ in scored_in_order(task.results)
        if not result.method.control or result is best_control(task.results)
    ]
    methods = sum(not result.method.control for result, _ in scored_in_order(task.results))
    notes = [f"Best published: {task.best_published()}"] if task.published else []
    return Table(["Method", "Score (95% interval)", "Rank"], rows, task.fullest.task.name, notes, rule_before=methods)


def _own_metrics(tasks: Sequence[_Task]) -> Iterator[Table]:
    """Those that `--metric` added."""
    results = [result for task in tasks for result in task.results if result.summary and not result.method.control]
    metrics = {each.name: each for result in results for each in result.metrics if each.name not in result.task.metrics}
    rows = [
        [
            _short(result.task.name),
            _short(result.method.label),
            *(with_interval(result.summary.metrics.get(name), metric) for name, metric in metrics.items()),
        ]
        for result in results
        if result.summary and metrics
    ]
    yield Table(["Task", "Method", *(each.title or each.name for each in metrics.values())], rows, left=2)


def _legend(tasks: Sequence[_Task]) -> list[str]:
    users: dict[MetricInfo, list[str]] = {}
    for task in tasks:
        users.setdefault(task.metric, []).append(task.fullest.task.name)
    lines = []
    for metric, names in users.items():
        meaning = (metric.legend or "").partition(": ")[2].partition(". ")[0].rstrip(".")
        where = f"On {', '.join(names)}, the" if len(users) > 1 else "The"
        unit = ", in percent" if metric.is_share else ""
        lines.append(f"{where} score is {metric.name}{unit}{': ' * bool(meaning)}{meaning}.")
    if any(task.published for task in tasks):
        lines.append(_RANK)
    return _wrapped([*lines, _CONTROL] if tasks else [])


def _remarks(tasks: Sequence[_Task]) -> list[str]:
    """What was not scored, and what the scores must not be taken for."""
    unscored: dict[tuple[str, str, str | None], list[str]] = {}
    for result in (result for task in tasks for result in task.results):
        if result.status != "ok" and not result.method.control:
            unscored.setdefault((result.method.label, result.status, result.reason), []).append(result.task.name)
    lines = [
        f"{label} {'failed' if status == 'failed' else 'was skipped'} on {', '.join(names)}: {str(reason).rstrip('.')}."
        for (label, status, reason), names in unscored.items()
    ]
    records = [task.fullest for task in tasks]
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


def _weak_spots(label: str, tasks: Sequence[_Task], *, named: bool) -> list[str]:
    runs = [
        (result, best_control(task.results))
        for task in tasks
        for result in task.results
        if result.method.label == label and result.summary and result.task.ranked and not result.task.own_data
    ]
    if not runs:
        return []
    spots = main_weak_spots(runs) or ["None stands out on these tasks."]
    return [printable(f"Weak spots of {label}") if named else "Weak spots", *_wrapped(spots, "- ")]


def _verdict(task: _Task) -> list[str]:
    if not task.fullest.task.own_data:
        return []
    return [*_wrapped([f"Verdict on {task.fullest.task.name}. {BASIS}"]), *_wrapped(verdicts(task.results), "  ")]


def _wrapped(paragraphs: Sequence[str], mark: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, mark, "    " if mark.isspace() else "  ", break_on_hyphens=False)
    return [line for paragraph in paragraphs for line in wrapper.wrap(printable(paragraph))]


def _short(name: str, longest: int = _LONGEST_NAME) -> str:
    return name if len(name) <= longest else f"{name[: longest - 3]}..."
