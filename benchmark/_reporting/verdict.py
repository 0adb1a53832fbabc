"""In plain words: which methods found which artifacts."""

from collections import defaultdict
from collections.abc import Sequence

from .._core.records import Result
from .._scoring.comparison import difference
from .score_tables import percent, scored_in_order

# These know where the region is: by being told, from the model, or because a disc happens to be central.
_NO_RIVALS = ("oracle", "mean-gradient", "center")
_CALLED = {"edges": "an edge detector", "random": "chance"}
BASIS = "Found means: above chance and the controls that see only the input, at 95% over these samples."


def verdicts(results: Sequence[Result]) -> list[str]:
    """One task's lines."""
    lines = []
    for result, _ in scored_in_order(results):
        if not result.method.control and result.task.headline != "correlation":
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
    if summary is None or headline == "correlation":
        return []
    remarks = []
    parts = {name: part[headline] for name, part in summary.by_manipulation.items()}
    if len(parts) > 1:
        name, worst = min(parts.items(), key=lambda item: item[1].mean - item[1].chance)
        remarks.append(f"Weakest on {name}: {headline} {percent(worst.mean)}, where chance is {percent(worst.chance)}.")
    if summary.present and summary.absent:
        present, absent = (percent(part[headline].mean) for part in (summary.present, summary.absent))
        remarks.append(f"Its {headline} is {present} when the edit is present, and {absent} when it is absent.")
    if (wrong := summary.metrics.get("attr_noncorrelating")) and wrong.mean > wrong.chance:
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
    blind = [(each, summary) for each, summary in scored_in_order(results) if each.method.control]
    blind = [pair for pair in blind if pair[0].method.label not in _NO_RIVALS]
    blind.sort(key=lambda pair: (pair[0].method.label != "random", pair[0].method.label != "edges"))
    outcomes = defaultdict(list)
    for name in result.summary.by_manipulation:
        unbeaten = [
            control.method.label
            for control, summary in blind
            if name in summary.by_manipulation
            and not difference(result, control, headline, manipulation=name).is_positive
        ]
        outcomes[_CALLED.get(unbeaten[0], f"the {unbeaten[0]} control") if unbeaten else None].append(name)
    found = ", ".join(outcomes.pop(None, ["nothing"]))
    return "; ".join(
        [f"found {found}", *(f"did no better than {rival} on {', '.join(names)}" for rival, names in outcomes.items())]
    )
