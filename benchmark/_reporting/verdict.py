"""In plain words: which methods found which artifacts."""

from collections import defaultdict
from collections.abc import Sequence

from .._core.method import control_declaration
from .._core.records import Result
from .._scoring.comparison import difference
from .._scoring.metric_lookup import metrics_of
from .._scoring.standard_metrics import ON_NONCORRELATING
from .score_tables import percent, scored_in_order, shown

_POOR, _GOOD = 1 / 3, 2 / 3
BASIS = "Found or passed means: above chance and the controls that see only the input, at 95% over these samples."


def verdicts(results: Sequence[Result]) -> list[str]:
    """One task's lines."""
    lines = []
    for result, _ in scored_in_order(results):
        if not result.method.control and not result.task.across_models:
            lines.append(f"{result.method.label} {_findings(result, results)}.")
    for result in results:
        if result.status != "ok" and not result.method.control:
            lines.append(f"{result.method.label} was not scored: {result.reason}.")
    trials = max((result.trials for result in results), key=len)
    untested = {trial.manipulation for trial in trials} - {trial.manipulation for trial in trials if trial.counted}
    if untested:
        lines.append(f"No model was certified for {', '.join(sorted(untested))}, so nothing is known there.")
    return lines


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


def _findings(result: Result, results: Sequence[Result]) -> str:
    assert result.summary
    headline = result.task.headline
    outcomes = defaultdict(list)
    rivals = _rivals(results)
    for name in result.summary.by_manipulation:
        unbeaten = [
            called
            for called, control in rivals
            if control.summary
            and name in control.summary.by_manipulation
            and not difference(result, control, headline, manipulation=name).is_positive
        ]
        outcomes[unbeaten[0] if unbeaten else None].append(name)
    verb = "passed" if result.task.failures else "found"
    found = ", ".join(outcomes.pop(None, ["nothing"]))
    return "; ".join(
        [f"{verb} {found}", *(f"did no better than {rival} on {', '.join(names)}" for rival, names in outcomes.items())]
    )


def _rivals(results: Sequence[Result]) -> list[tuple[str, Result]]:
    """The controls that a method must beat, with their names in a sentence. The plainest come first."""
    controls = [
        (control_declaration(each.method.label), each) for each, _ in scored_in_order(results) if each.method.control
    ]
    rivals = [(declared, each) for declared, each in controls if declared.role not in ("truth", "impostor")]
    rivals.sort(key=lambda pair: (pair[0].role != "chance", pair[0].called is None))
    return [(declared.called or f"the {each.method.label} control", each) for declared, each in rivals]
