"""Which rows a table for a paper has: the author's choice, or else the author's methods and the main baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._base.errors import BenchmarkError
from .._contracts.metric import MetricInfo
from .._scores.against import known_names, rows_named
from .._scores.divisions import CAPS
from .._scores.published import reported_metrics
from .._scores.rows import Standing
from .._scores.standings import TaskStandings, standings_at
from .._store.row_name import BUDGET, RowName
from .names import paper_of


@dataclass(frozen=True)
class Selection:
    """What the author asked for. Each that is empty has its default."""

    methods: Sequence[str] = ()
    metrics: Sequence[str] = ()
    budgets: Sequence[int] = ()
    against: str | None = None

    def check(self, tasks: Sequence[TaskStandings]) -> None:
        """Raise BenchmarkError for a name that none of the tasks has."""
        for budget in self.budgets:
            if budget not in CAPS:
                raise BenchmarkError(f"Methods are ranked at budgets of 5, 50 and 500 forward passes, not {budget}.")
        at_budgets = [standings_at(budget, task.results) for task in tasks for budget in self.budgets]
        names = known_names([*tasks, *at_budgets])
        for name in [*self.methods, self.against]:
            if name is not None and name not in names:
                raise BenchmarkError.unknown("method", name, names)
        metric_names = {metric.name for task in tasks for metric in task.columns}
        for name in self.metrics:
            if name not in metric_names:
                raise BenchmarkError.unknown("metric", name, metric_names)

    def metrics_on(self, task: TaskStandings) -> list[MetricInfo]:
        if not self.metrics:
            return reported_metrics(task.scored[0].result)
        columns = {metric.name: metric for metric in task.columns}
        return [columns[name] for name in dict.fromkeys(self.metrics) if name in columns]


@dataclass(frozen=True)
class Block:
    """Some rows of one task that stand under one heading."""

    standings: TaskStandings
    rows: Sequence[Standing]
    is_ranked: bool = False


LARGER_BUDGET, CONTROLS = "larger budget", "controls"
BlockKey = int | str | None
"""A compute budget, LARGER_BUDGET, CONTROLS, or None for a task that has no budgets."""


def blocks_of(task: TaskStandings, selection: Selection) -> dict[BlockKey, Block]:
    """Return a task's rows at each budget, then those that cost more than any, and then the controls."""
    at_budgets = [standings_at(budget, task.results) for budget in sorted(set(selection.budgets))] or [task]
    blocks: dict[BlockKey, Block] = {}
    chosen: dict[str, Standing] = {}
    for standings in at_budgets:
        wanted = _wanted(standings, selection)
        chosen |= wanted
        rows = [row for row in standings.rows if row.label in wanted and not row.control]
        blocks[standings.cap] = Block(standings, rows, is_ranked=True)

    if not (selection.methods or selection.budgets):
        chosen |= {row.label: row for row in _baselines_at_full_cost(task)}
    listed = {row.label for block in blocks.values() for row in block.rows}
    others = [row for row in chosen.values() if row.label not in listed]
    blocks[LARGER_BUDGET] = Block(task, [row for row in others if not row.control])
    blocks[CONTROLS] = Block(task, [row for row in others if row.control])
    return {key: block for key, block in blocks.items() if block.rows}


def _wanted(standings: TaskStandings, selection: Selection) -> dict[str, Standing]:
    """Return the rows to show at one budget, by label."""
    rows: list[Standing] = []
    if selection.methods:
        for name in selection.methods:
            rows += rows_named(name, standings)
    else:
        rows += standings.methods
        rows += [row for row in standings.published if _is_a_baseline(row.row_name)]
        rows += standings.published[:1]
        if standings.best_control:
            rows.append(standings.best_control)
    if selection.against:
        rows += rows_named(selection.against, standings)[:1]
    return {row.label: row for row in rows}


def _baselines_at_full_cost(task: TaskStandings) -> list[Standing]:
    """Return each main baseline's row with the largest budget, if that is larger than the run's.

    LIME with five samples is not the LIME that readers know, so beating it says little.
    """
    largest: dict[RowName, Standing] = {}
    for row in sorted(task.all_published, key=_budget_of):
        if _is_a_baseline(row.row_name) and task.cap and _budget_of(row) > task.cap:
            largest[row.row_name.without_budget()] = row
    return [row for row in task.all_published if largest.get(row.row_name.without_budget()) is row]


def _is_a_baseline(row_name: RowName) -> bool:
    paper = paper_of(row_name.name)
    return paper is not None and paper.is_baseline


def _budget_of(row: Standing) -> int:
    budget = dict(row.row_name.arguments).get(BUDGET, "")
    return int(budget) if budget.isdecimal() else 0
