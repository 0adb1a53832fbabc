"""One method's score and cost at several values of one parameter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .._base.errors import BenchmarkError
from .._scores.costs import MethodCost
from .._scores.rows import ScoredStanding
from .._scores.standings import TaskStandings, run_standings
from .._store.records import Result
from .ablation import in_order_of, is_number
from .figures import COLOURS, GREY, styled
from .names import task_heading
from .score_tables import passes_cell, seconds_cell
from .table import Row, Score, Table

_DECADE = 10


@dataclass(frozen=True)
class Curve:
    """A sweep on one task, with a row for each of the parameter's values."""

    standings: TaskStandings
    values: Sequence[Any]
    rows: Sequence[ScoredStanding]

    @property
    def costs(self) -> list[MethodCost]:
        """Each row's cost. Only supplied maps have none, and those have no parameter."""
        return [row.cost for row in self.rows if row.cost]


def curves_of(results: Sequence[Result], parameter: str) -> list[Curve]:
    # The controls that join every run have no arguments.
    swept = [result for result in results if parameter in result.method.arguments]
    curves = []
    for standings in run_standings(swept).values():
        rows = []
        for result in standings.results:
            row = standings.row_of(result.method.label)
            if row:
                rows.append(row)
        rows = in_order_of(parameter, rows)
        if rows:
            curves.append(Curve(standings, [row.result.method.parameters[parameter] for row in rows], rows))
    if not curves:
        reason = swept[0].reason or "no trial was certified"
        raise BenchmarkError(f"Nothing was scored on {swept[0].task.name}, so there is nothing to plot: {reason}.")
    return curves


def sweep_table(parameter: str, curve: Curve) -> Table:
    metric = curve.standings.metric
    rows: list[Row] = [
        [str(value), Score.of(row.score, metric), passes_cell(row), seconds_cell(row)]
        for value, row in zip(curve.values, curve.rows, strict=True)
    ]
    header = [parameter, f"{metric.title or metric.name} (95% CI)", "Passes", "Seconds"]
    return Table(header, rows, curve.standings.task.name, ["Passes and seconds are the cost of one input."])


@styled
def sweep_figure(parameter: str, curves: Sequence[Curve]) -> Figure:
    """Plot the score against the parameter and against the cost, in a row for each task.

    Cost is in forward passes, or in seconds where those are not measured or do not change.
    """
    figure = Figure(figsize=(6.6, 0.3 + 2.1 * len(curves)), layout="constrained")
    grid = figure.subplots(len(curves), 2, sharey="row", squeeze=False)
    for (left, right), curve in zip(grid, curves, strict=True):
        values = curve.values
        costs = curve.costs
        numeric = all(map(is_number, values))
        places = values if numeric else list(range(len(values)))
        passes = [cost.passes for cost in costs if cost.passes is not None]
        by_passes = len(passes) == len(costs) and len(set(map(round, passes))) > 1
        spent = passes if by_passes else [cost.seconds for cost in costs]
        _plot(left, places, curve, joined=numeric)
        left.set_xticks(places, [f"{value:g}" if numeric else str(value) for value in values])
        points = _plot(right, spent, curve, joined=numeric and by_passes)
        for value, point in zip(values, points, strict=True):
            right.annotate(str(value), point, (5, -9), textcoords="offset points", size=7, color=GREY)
        metric = curve.standings.metric
        y_label = metric.title or metric.name
        if metric.is_share:
            y_label += " (%)"
        left.set(xlabel=parameter, ylabel=y_label)
        left.set_title(task_heading(curve.standings.task), loc="left", size=9)
        right.set_xlabel(f"{'Forward passes' if by_passes else 'Seconds'} per input")
    return figure


def _plot(axes: Axes, places: Sequence[float], curve: Curve, *, joined: bool) -> list[tuple[float, float]]:
    factor = 100 if curve.standings.metric.is_share else 1
    estimates = [row.score for row in curve.rows]
    means = [factor * estimate.mean for estimate in estimates]
    axes.plot(places, means, "o-" if joined else "o", color=COLOURS[0], markersize=4, linewidth=1)
    for place, estimate in zip(places, estimates, strict=True):
        if estimate.low is not None and estimate.high is not None:
            axes.vlines(place, factor * estimate.low, factor * estimate.high, color=COLOURS[0], linewidth=1)
    if min(places) > 0 and max(places) > _DECADE * min(places):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(x=0.1)
    axes.grid(axis="y", alpha=0.25)
    return list(zip(places, means, strict=True))
