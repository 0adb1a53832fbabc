"""Tables for a paper: methods as rows, tasks as columns, and the leaders in bold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from .._base.errors import BenchmarkError
from .._contracts.metric import MetricInfo
from .._scores.comparison import leaders
from .._scores.metric_lookup import metrics_of
from .._scores.standings import Standing, ranks_in, standings
from .._scores.summary import by_task
from .._store.records import Estimate, Result
from .latex import as_latex
from .names import method_title, task_heading
from .score_tables import shown
from .table import Table

_BOLD = "Bold marks the best method, and any whose range of ranks is no worse."


@dataclass(frozen=True)
class Column:
    heading: str
    metric: MetricInfo
    standings: Mapping[str, Standing]
    source: str = ""
    """For the caption: which task, in which version."""


def column_of(result: Result, found: Mapping[str, Standing]) -> Column:
    task = result.task
    remarks = ["on stand-in data"] * result.source.stand_in + ["not at its own size"] * (not task.complete)
    source = f"{task.name}@{task.version}" + (f" ({', '.join(remarks)})" if remarks else "")
    return Column(task_heading(task), metrics_of(result)[task.headline], found, source)


def paper_latex(results: Sequence[Result]) -> str:
    """The run's methods beside the published ones."""
    if not (tables := paper_tables(results, with_published=True)):
        raise BenchmarkError("No method was scored in this run, so there is no table for a paper.")
    return "\n\n".join(map(as_latex, tables))


def paper_tables(results: Sequence[Result], *, with_published: bool) -> list[Table]:
    """One for each modality, since few methods run on all."""
    by_modality: dict[str, list[Column]] = {}
    for members in by_task(result for result in results if result.summary).values():
        column = column_of(members[0], standings(members, with_published=with_published))
        by_modality.setdefault(members[0].task.modality, []).append(column)
    return [paper_table(f"Scores on the {name} tasks", columns) for name, columns in by_modality.items()]


def paper_table(title: str, columns: Sequence[Column], order: Sequence[str] = ()) -> Table:
    everyone = {label: each for column in columns for label, each in column.standings.items()}

    def place(label: str) -> float:
        """Its mean place, as a share of each column, since the columns' scales differ."""
        having = [list(column.standings) for column in columns if label in column.standings]
        return fmean(labels.index(label) / len(labels) for labels in having)

    labels = list(order) or sorted(everyone, key=lambda label: (everyone[label].control, place(label), label))
    rows = [[label, *(_cell(column.standings.get(label), column.metric) for column in columns)] for label in labels]
    bold = {
        (labels.index(label), number)
        for number, column in enumerate(columns, 1)
        for label in leaders(ranks_in(column.standings), next(iter(column.standings)))
    }
    methods = sum(not each.control for each in everyone.values())
    notes = [
        "Each is a mean, with the reach of its 95% interval"
        + (", in percent." if all(column.metric.is_share for column in columns) else ". Shares are in percent."),
        *[_BOLD] * bool(bold),
        *["Controls are below the line."] * (0 < methods < len(labels)),
        f"Tasks: {', '.join(column.source for column in columns if column.source)}.",
    ]
    header = ["Method", *(f"{column.heading}\n{column.metric.title or column.metric.name}" for column in columns)]
    return for_a_paper(Table(header, rows, title, notes, rule_before=methods, bold=frozenset(bold)))


def for_a_paper(table: Table) -> Table:
    """With the methods' readable names."""
    if table.header[0] != "Method":
        return table
    titles = [method_title(row[0]) for row in table.rows]
    pairs = zip(titles, table.rows, strict=True)
    return replace(table, rows=[[title if titles.count(title) == 1 else row[0], *row[1:]] for title, row in pairs])


def _cell(standing: Standing | None, metric: MetricInfo) -> str:
    return "-" if standing is None else _plus_or_minus(standing.headline, metric)


def _plus_or_minus(estimate: Estimate, metric: MetricInfo) -> str:
    """An interval that the metric's range cuts off has two reaches. This gives the longer."""
    if estimate.low is None or estimate.high is None:
        return shown(estimate.mean, metric)
    reach = max(estimate.high - estimate.mean, estimate.mean - estimate.low)
    return f"{shown(estimate.mean, metric)} ± {shown(reach, metric)}"
