"""One method's score and cost at several values of one parameter."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .._base.errors import BenchmarkError
from .._scores.metric_lookup import metrics_of
from .._scores.standings import cost_of
from .._scores.summary import by_task, headline_of
from .._store.records import Result
from .figures import COLOURS, GREY, styled
from .names import task_heading
from .score_tables import with_interval
from .table import Table

Curve = Sequence[Result]
"""On one task, a result for each value."""
_DECADE = 10


def curves_of(results: Sequence[Result], parameter: str) -> list[Curve]:
    swept = [result for result in results if parameter in result.method.parameters]
    if not (curves := list(by_task(result for result in swept if result.summary).values())):
        reason = swept[0].reason or "no trial was certified"
        raise BenchmarkError(f"Nothing was scored on {swept[0].task.name}, so there is nothing to plot: {reason}.")
    if all(map(_is_number, _values(parameter, curves[0]))):
        return [sorted(curve, key=lambda result: result.method.parameters[parameter]) for curve in curves]
    return list(curves)


def sweep_table(parameter: str, curve: Curve) -> Table:
    task = curve[0].task
    metric = metrics_of(*curve)[task.headline]
    rows = [
        [str(value), with_interval(headline_of(result), metric), f"{cost.calls:.0f}", f"{cost.seconds:.3f}"]
        for value, result, cost in zip(_values(parameter, curve), curve, map(cost_of, curve), strict=True)
    ]
    header = [parameter, f"{metric.title or metric.name} (95% interval)", "Model calls", "Seconds"]
    return Table(header, rows, task.name, ["Calls and seconds are for each input."])


@styled
def sweep_figure(parameter: str, curves: Sequence[Curve]) -> Figure:
    """A row for each task. Cost is in model calls, or in seconds where the parameter does not change those."""
    figure = Figure(figsize=(6.6, 0.3 + 2.1 * len(curves)), layout="constrained")
    for (left, right), curve in zip(figure.subplots(len(curves), 2, sharey="row", squeeze=False), curves, strict=True):
        values, costs = _values(parameter, curve), list(map(cost_of, curve))
        numeric = all(map(_is_number, values))
        places = values if numeric else list(range(len(values)))
        by_calls = len({round(cost.calls) for cost in costs}) > 1
        spent = [cost.calls if by_calls else cost.seconds for cost in costs]
        _plot(left, places, curve, joined=numeric)
        left.set_xticks(places, [f"{value:g}" if numeric else str(value) for value in values])
        for value, point in zip(values, _plot(right, spent, curve, joined=numeric and by_calls), strict=True):
            right.annotate(str(value), point, (5, -9), textcoords="offset points", size=7, color=GREY)
        metric = metrics_of(*curve)[curve[0].task.headline]
        left.set(xlabel=parameter, ylabel=(metric.title or metric.name) + (" (%)" if metric.is_share else ""))
        left.set_title(task_heading(curve[0].task), loc="left", size=9)
        right.set_xlabel(f"{'Model calls' if by_calls else 'Seconds'} for each input")
    return figure


def _plot(axes: Axes, places: Sequence[float], curve: Curve, *, joined: bool) -> list[tuple[float, float]]:
    factor = 100 if metrics_of(*curve)[curve[0].task.headline].is_share else 1
    estimates = list(map(headline_of, curve))
    means = [factor * each.mean for each in estimates]
    axes.plot(places, means, "o-" if joined else "o", color=COLOURS[0], markersize=4, linewidth=1)
    for place, each in zip(places, estimates, strict=True):
        if each.low is not None and each.high is not None:
            axes.vlines(place, factor * each.low, factor * each.high, color=COLOURS[0], linewidth=1)
    if min(places) > 0 and max(places) > _DECADE * min(places):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(x=0.1)
    axes.grid(axis="y", alpha=0.25)
    return list(zip(places, means, strict=True))


def _values(parameter: str, curve: Curve) -> list[Any]:
    return [result.method.parameters[parameter] for result in curve]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
