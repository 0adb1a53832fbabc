"""Paired differences from one method."""

from collections.abc import Sequence

from .._contracts.metric import MetricInfo
from .._scores.comparison import Difference, difference
from .._scores.summary import scored_in_order
from .._store.records import Result
from .score_tables import columns_of, shown
from .table import Table


def differences(results: Sequence[Result], against: str) -> dict[str, dict[str, Difference]]:
    """For one task, by method and metric. Empty if `against` has no scores there."""
    scored = [result for result, _ in scored_in_order(results)]
    rival = next((result for result in scored if result.method.label == against), None)
    if rival is None or rival.task.across_models:
        return {}
    summaries = [result.summary.metrics for result in scored if result.summary]
    metrics = [each.name for each in columns_of(scored) if all(each.name in summary for summary in summaries)]
    return {
        result.method.label: {metric: difference(result, rival, metric) for metric in metrics}
        for result in scored
        if result is not rival
    }


def comparison_table(results: Sequence[Result], against: str) -> Table | None:
    if not (found := differences(results, against)):
        return None
    metrics = [metric for metric in columns_of(results) if metric.name in next(iter(found.values()))]
    rows = [
        [
            name,
            *(_cell(by_metric[each.name], each) for each in metrics),
            "yes" if by_metric[metrics[0].name].paired else "no",
        ]
        for name, by_metric in found.items()
    ]
    header = ["Method", *(str(metric.title) for metric in metrics), "Paired"]
    note = "Percentages differ in points. Intervals are at 95%. Paired rows share their models and inputs."
    return Table(header, rows, f"{results[0].task.name}: each method less {against}", [note])


def _cell(found: Difference, metric: MetricInfo) -> str:
    if found.half_width is None:
        return shown(found.mean, metric)
    low, high = (shown(found.mean + side * found.half_width, metric) for side in (-1, 1))
    return f"{shown(found.mean, metric)} ({low}, {high})"
