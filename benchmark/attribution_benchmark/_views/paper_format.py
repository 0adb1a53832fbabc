"""The tables of `benchmark report --format paper`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._base.errors import BenchmarkError
from .._contracts.metric import MetricInfo
from .._scores.against import Comparison, compared_with
from .._scores.rows import ScoredStanding, Standing
from .._scores.standings import TaskStandings
from .._store.row_name import RowName
from .ablation import ablation_table, swept_parameter
from .captions import setting_sentence, tasks_note
from .latex import as_latex
from .names import method_title, task_heading, with_titles
from .paper_rows import CONTROLS, LARGER_BUDGET, Block, BlockKey, Selection, blocks_of
from .region_table import is_scored_on_regions
from .score_tables import difference_cells, p_value_sentence, passes_cell, rank_cell, without_blank_columns
from .table import Cell, Passes, Row, Score, Table, Value, shown
from .wording import CONTROL, PASSES, SHAP, division_name, listed, rank_legend


def paper_latex(tasks: Sequence[TaskStandings], selection: Selection) -> str:
    """Return the LaTeX tables of the run's methods beside the published ones."""
    tables = paper_tables(tasks, selection)
    if not tables:
        raise BenchmarkError("No method was scored in this run, so there is no table for a paper.")
    return "\n\n".join(as_latex(with_titles(table)) for table in tables)


def paper_tables(tasks: Sequence[TaskStandings], selection: Selection) -> list[Table]:
    """Make a table for each task, with those of Zhou et al. first. Tasks of a kind share one if each has one score."""
    scored = [task for task in tasks if task.methods and selection.metrics_on(task)]
    tables = []
    groups: dict[object, list[TaskStandings]] = defaultdict(list)
    for task in sorted(scored, key=lambda task: not is_scored_on_regions(task)):
        metrics = selection.metrics_on(task)
        parameter = swept_parameter(task)
        if parameter and not (selection.methods or selection.budgets or selection.against):
            tables.append(ablation_table(task, parameter, metrics))
        elif len(metrics) == 1 and not selection.against:
            groups[task.task.modality, task.metric.name, metrics[0].name].append(task)
        else:
            groups[task.task.name].append(task)
    for group in groups.values():
        tables.append(_table([_Columns.of(task, selection) for task in group], selection.against))
    return [table for table in tables if table.rows]


@dataclass(frozen=True)
class _Columns:
    """One task's columns of a table."""

    task: TaskStandings
    metrics: Sequence[MetricInfo]
    blocks: Mapping[BlockKey, Block]
    comparisons: Mapping[BlockKey, Comparison]

    @classmethod
    def of(cls, task: TaskStandings, selection: Selection) -> "_Columns":
        metrics = selection.metrics_on(task)
        blocks = blocks_of(task, selection)
        comparisons = _comparisons(blocks, selection.against, metrics) if selection.against else {}
        return cls(task, metrics, blocks, comparisons)

    def header(self) -> list[str]:
        header = []
        for metric in self.metrics:
            header.append(metric.title or metric.name)
            if self._is_compared(metric):
                header += ["Difference", "p"]
        return [*header, "Rank"]

    def _is_compared(self, metric: MetricInfo) -> bool:
        return any(metric in comparison.differences for comparison in self.comparisons.values())

    def find(self, key: BlockKey, row_name: RowName) -> Standing | None:
        rows = self.blocks[key].rows if key in self.blocks else ()
        return next((row for row in rows if row.row_name == row_name), None)

    def cells(self, key: BlockKey, row_name: RowName) -> list[Cell | Value]:
        row = self.find(key, row_name)
        if row is None:
            return [*[None] * (len(self.header()) - 1), ""]
        block = self.blocks[key]
        cells: list[Cell | Value] = []
        for metric in self.metrics:
            leads = block.is_ranked and row.leader and metric.name == self.task.metric.name
            cells.append(Cell(Score.of(row.estimate(metric), metric), bold=leads))
            if self._is_compared(metric):
                comparison = self.comparisons.get(key)
                cells += difference_cells(comparison, row, metric) if comparison else [None, None]
        return [*cells, rank_cell(block.standings, row) if block.is_ranked else ""]


def _comparisons(
    blocks: Mapping[BlockKey, Block], against: str, metrics: Sequence[MetricInfo]
) -> dict[BlockKey, Comparison]:
    """Compare the rows with the reference, which a name without a budget gives anew at each budget.

    Two published methods are not compared with each other. That is no claim of the author's, and would weaken the
    tests that are.
    """
    ranked = [key for key, block in blocks.items() if block.is_ranked]
    comparisons: dict[BlockKey, Comparison] = {}
    for key in ranked:
        members = [key]
        if key == ranked[-1]:
            members += [other for other in blocks if other not in ranked]
        rows = [row for member in members for row in blocks[member].rows]
        comparison = compared_with(against, blocks[key].standings, rows, metrics)
        if comparison and not isinstance(comparison.reference, ScoredStanding):
            own = [row for row in rows if isinstance(row, ScoredStanding)]
            comparison = compared_with(against, blocks[key].standings, own, metrics)
        if comparison:
            comparisons |= dict.fromkeys(members, comparison)
    return comparisons


def _table(tasks: Sequence[_Columns], against: str | None) -> Table:
    header = ["Method", "Passes"]
    for columns in tasks:
        first, *others = columns.header()
        header += [task_heading(columns.task.task).replace(", ", ",\n", 1) if len(tasks) > 1 else first, *others]

    rows: list[Row] = []
    titles = {}
    rule_before = None
    keys = _block_keys(tasks)
    for key in keys:
        if key == CONTROLS:
            rule_before = len(rows)
        elif key is not None and len(set(keys) - {CONTROLS}) > 1:
            titles[len(rows)] = "With a larger budget" if isinstance(key, str) else division_name(key).capitalize()
        for row_name in _row_names(tasks, key):
            cells: list[Cell | Value] = [row_name, "" if key == CONTROLS else _cost(tasks, key, row_name)]
            for columns in tasks:
                cells += columns.cells(key, row_name)
            rows.append(cells)

    title = task_heading(tasks[0].task.task) if len(tasks) == 1 else f"Scores on {len(tasks)} tasks"
    notes = list(_caption(tasks, rows, against))
    return Table(*without_blank_columns(header, rows), title, notes, rule_before=rule_before, group_titles=titles)


def _block_keys(tasks: Sequence[_Columns]) -> list[BlockKey]:
    present = {key for columns in tasks for key in columns.blocks}
    budgets = sorted(key for key in present if isinstance(key, int))
    return [key for key in [*budgets, None, LARGER_BUDGET, CONTROLS] if key in present]


def _row_names(tasks: Sequence[_Columns], key: BlockKey) -> list[RowName]:
    """Order a block's rows by their mean place over the tasks, whose scales may differ."""
    places = defaultdict(list)
    for columns in tasks:
        rows = columns.blocks[key].rows if key in columns.blocks else ()
        for place, row in enumerate(rows):
            places[row.row_name].append(place / len(rows))
    return sorted(places, key=lambda row_name: sum(places[row_name]) / len(places[row_name]))


def _cost(tasks: Sequence[_Columns], key: BlockKey, row_name: RowName) -> Value:
    """Return a method's highest cost on any of the tasks."""
    rows = [columns.find(key, row_name) for columns in tasks]
    costs = [passes_cell(row) for row in rows if row]
    measured = [cost for cost in costs if isinstance(cost, Passes)]
    if len(measured) < len(costs):
        return "not measured"
    return max(measured, key=lambda cost: cost.per_input)


def _caption(tasks: Sequence[_Columns], rows: Sequence[Row], against: str | None) -> Iterator[str]:
    first = tasks[0]
    yield from (metric.legend for metric in first.metrics if metric.legend)
    unit = "percentages" if all(metric.is_share for metric in first.metrics) else "means, and shares are percentages"
    yield f"Scores are {unit}, with 95% t intervals."
    for columns in tasks:
        yield setting_sentence(columns.task, named=len(tasks) > 1)
        chances = [shown(columns.task.chance[metric.name], metric) for metric in columns.metrics]
        yield f"Chance: {listed(chances)}."
    yield PASSES
    ranked = [block.standings for columns in tasks for block in columns.blocks.values() if block.is_ranked]
    if any(standings.out_of > 1 for standings in ranked):
        rivals = "all methods on the leaderboard" if any(each.published for each in ranked) else "the methods"
        yield rank_legend(rivals)
        metric = first.task.metric
        yield f"Ranks are by {metric.title or metric.name}, from paired t-tests with Holm's correction."
    if first.comparisons:
        comparisons = list(first.comparisons.values())
        references = dict.fromkeys(method_title(comparison.reference.row_name) for comparison in comparisons)
        yield f"Difference: the method minus {' or '.join(references)}, on the same models and inputs."
        yield from dict.fromkeys(map(p_value_sentence, comparisons))
    elif against:
        yield f"There are no differences from {against}, which has no scores on these inputs."
    if any(isinstance(row[0], RowName) and row[0].name == "shap" for row in rows):
        yield SHAP
    if any(CONTROLS in columns.blocks for columns in tasks):
        yield CONTROL
    yield tasks_note([columns.task for columns in tasks])
