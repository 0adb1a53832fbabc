"""The table of a run that varies one parameter of one method."""

from collections.abc import Sequence

from .._contracts.metric import MetricInfo
from .._scores.rows import ScoredStanding
from .._scores.standings import TaskStandings
from .._store.row_name import BUDGET, RowName
from .captions import definitions, setting_sentence, tasks_note
from .names import method_title, task_heading
from .score_tables import passes_cell
from .table import Row, Score, Table
from .wording import PASSES


def swept_parameter(task: TaskStandings) -> str | None:
    """Return the one parameter in which the run's rows differ, if they are of one method. A budget is not one."""
    names = [row.row_name for row in task.methods]
    if len({row_name.name for row_name in names}) != 1:
        return None
    settings = [set(row_name.arguments) for row_name in names]
    varying = {parameter for parameter, _ in set.union(*settings) - set.intersection(*settings)}
    if len(varying) != 1 or varying == {BUDGET}:
        return None
    return varying.pop()


def in_order_of(parameter: str, rows: Sequence[ScoredStanding]) -> list[ScoredStanding]:
    """Sort rows by a parameter, if its values are numbers."""
    values = [row.result.method.parameters.get(parameter) for row in rows]
    if all(is_number(value) for value in values):
        return sorted(rows, key=lambda row: row.result.method.parameters[parameter])
    return list(rows)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def ablation_table(task: TaskStandings, parameter: str, metrics: Sequence[MetricInfo]) -> Table:
    rows: list[Row] = []
    for row in in_order_of(parameter, task.methods):
        method = row.result.method
        value = method.arguments.get(parameter, f"{method.parameters.get(parameter)} (default)")
        rows.append([value, passes_cell(row), *(Score.of(row.estimate(metric), metric) for metric in metrics)])
    row_name = task.methods[0].row_name
    fixed = RowName(row_name.name, tuple(setting for setting in row_name.arguments if setting[0] != parameter))
    title = f"{task_heading(task.task)}: {method_title(fixed)} at {len(rows)} values of {parameter}"
    notes = [
        *definitions(metrics),
        "Scores are percentages, with 95% t intervals.",
        setting_sentence(task, named=False),
        PASSES,
        tasks_note([task]),
    ]
    return Table([parameter, "Passes", *(metric.title or metric.name for metric in metrics)], rows, title, notes)
