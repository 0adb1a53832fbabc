"""In plain words: where a method does worst."""

from .._core.records import Result
from .._scoring.metric_lookup import metrics_of
from .._scoring.standard_metrics import ON_NONCORRELATING
from .score_tables import percent, shown

_POOR, _GOOD = 1 / 3, 2 / 3


def weak_spots(result: Result) -> list[str]:
    """Remarks beyond the verdict, for a method's author."""
    summary, headline = result.summary, result.task.headline
    if summary is None or result.task.across_models:
        return []
    remarks, metric = [], metrics_of(result)[headline]
    parts = {name: part[headline] for name, part in summary.by_manipulation.items() if headline in part}
    if len(parts) > 1:
        name, worst = min(parts.items(), key=lambda item: item[1].mean - item[1].chance)
        remarks.append(
            f"Weakest on {name}: {headline} {shown(worst.mean, metric)}, where chance is {shown(worst.chance, metric)}."
        )
    for name, failure in result.task.failures.items():
        if name in parts and (mean := parts[name].mean) < _GOOD:
            how = "often" if mean > _POOR else "mostly"
            said = "reverses the truth" if mean < -_POOR else failure
            remarks.append(f"On {name} it scores {shown(mean, metric)}: it {how} {said}.")
    if headline in summary.present and headline in summary.absent:
        present, absent = (shown(part[headline].mean, metric) for part in (summary.present, summary.absent))
        remarks.append(f"Its {headline} is {present} when the edit is present, and {absent} when it is absent.")
    if (wrong := summary.metrics.get(ON_NONCORRELATING)) and wrong.mean > wrong.chance:
        remarks.append(
            f"It gives {percent(wrong.mean)}% to features that say nothing of the label, above their "
            f"{percent(wrong.chance)}% share of the input."
        )
    if summary.degenerate:
        remarks.append(f"{summary.degenerate} of its {summary.samples} maps are all zero.")
    return remarks
