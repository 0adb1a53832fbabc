"""Paired differences from one method."""

from collections.abc import Sequence

from .._core.records import Result
from .._scoring.comparison import Difference, difference
from .score_tables import TITLES, percent, scored_in_order
from .table import Table


def differences(results: Sequence[Result], against: str) -> dict[str, dict[str, Difference]]:
    """For one task, by method and metric. Empty if `against` has no scores there."""
    scored = [result for result, _ in scored_in_order(results)]
    rival = next((result for result in scored if result.method.label == against), None)
    if rival is None or rival.task.headline == "correlation":
        return {}
    metrics = dict.fromkeys(["attr", "precision", "recall", rival.task.headline])
    return {
        result.method.label: {metric: difference(result, rival, metric) for metric in metrics}
        for result in scored
        if result is not rival
    }


def comparison_table(results: Sequence[Result], against: str) -> Table | None:
    if not (found := differences(results, against)):
        return None
    rows = [
        [label, *map(_cell, by_metric.values()), "yes" if by_metric["attr"].paired else "no"]
        for label, by_metric in found.items()
    ]
    header = ["Method", *(TITLES[metric] for metric in next(iter(found.values()))), "Paired"]
    note = "In percentage points, with 95% intervals. Paired rows share their models and inputs."
    return Table(header, rows, f"{results[0].task.name}: each method less {against}", [note])


def _cell(found: Difference) -> str:
    if found.half_width is None:
        return percent(found.mean)
    return f"{percent(found.mean)} ({percent(found.mean - found.half_width)}, {percent(found.mean + found.half_width)})"
