"""What one method's scores allow us to say of it, as data. `_views/wording.py` puts it into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import ceil
from statistics import fmean

from .._contracts.method import control_declaration
from .._store.records import Estimate, Result
from .comparison import Difference, difference
from .costs import cost_of
from .metric_lookup import metrics_of
from .standard_metrics import ON_NONCORRELATING

NEGLIGIBLE = 0.1
"""A lead over a control that is too small to count as finding the manipulation."""
_NO_ROOM = 1 - 2 * NEGLIGIBLE
"""A control that scores this much shows nothing about a method that equals it."""
_MOST_SAMPLES = 512
_POOR, _GOOD = 1 / 3, 2 / 3


class Outcome(Enum):
    FOUND = auto()
    MATCHED = auto()
    """Above the bar, yet not clearly ahead of a control that looks at the model or knows where manipulations lie."""
    MISSED = auto()
    TOO_LITTLE_EVIDENCE = auto()
    EMPTY_MAPS = auto()
    """Most maps are all zero, which says nothing of what the method can find."""


@dataclass(frozen=True)
class Verdict:
    """The conclusion about a method on one part of a task."""

    part: str
    outcome: Outcome
    control: str | None = None
    """The name of the control that the method did not beat."""
    samples_needed: int | None = None
    """With too little evidence. None where more would not help, since the control finds the manipulation too."""
    empty: tuple[int, int] | None = None
    """With empty maps: how many, and out of how many."""


def verdicts(result: Result, controls: Sequence[Result]) -> list[Verdict]:
    """Judge each part against chance and the controls that see only the input.

    A part that none of them scored gets no verdict.
    """
    assert result.summary
    headline = result.task.headline
    part_verdicts = []
    for part in result.summary.by_manipulation:
        scores = {}
        for control in controls:
            if control.summary and headline in control.summary.by_manipulation.get(part, ()):
                scores[control.method.label] = (control, control.summary.by_manipulation[part][headline].mean)
        rivals = []
        for control in bar_setters(controls):
            if control.method.label in scores:
                rivals.append(scores.pop(control.method.label))  # removed, so that it is not an impostor too
        if rivals:
            verdict = _verdict(result, part, rivals)
            impostors = [(control, score) for control, score in scores.values() if _is_an_impostor(control)]
            part_verdicts.append(_unless_matched(result, verdict, impostors))
    return part_verdicts


def _is_an_impostor(control: Result) -> bool:
    return control_declaration(control.method.name).role == "impostor"


def _unless_matched(result: Result, verdict: Verdict, impostors: Sequence[tuple[Result, float]]) -> Verdict:
    if verdict.outcome is not Outcome.FOUND:
        return verdict
    best_first = sorted(impostors, key=lambda scored: -scored[1])
    for control, _ in best_first:
        if not difference(result, control, result.task.headline, manipulation=verdict.part).is_positive:
            return Verdict(verdict.part, Outcome.MATCHED, control.method.name)
    return verdict


def bar_setters(controls: Sequence[Result]) -> list[Result]:
    """Return the controls that a verdict is against, the plainest first.

    A planted manipulation may lie where an impostor looks. On a pretrained model, any impostor that is blind to the
    model counts.
    """
    declared = [(control_declaration(control.method.name), control) for control in controls]
    declared.sort(key=lambda pair: (pair[0].role != "chance", pair[0].called is None))
    setters = []
    for declaration, control in declared:
        if declaration.role == "impostor":
            sets_the_bar = control.has_a_measured_truth and _never_sees_the_model(control)
        else:
            sets_the_bar = declaration.role in (None, "chance", "input")
        if sets_the_bar:
            setters.append(control)
    return setters


def _never_sees_the_model(control: Result) -> bool:
    cost = cost_of(control)
    return cost is not None and cost.passes == cost.fit_passes == cost.calls == 0


def _verdict(result: Result, part: str, rivals: Sequence[tuple[Result, float]]) -> Verdict:
    unbeaten = []
    for control, score in rivals:
        lead = difference(result, control, result.task.headline, manipulation=part)
        if not lead.is_positive:
            unbeaten.append((control.method.name, score, lead))
    if not unbeaten:
        return Verdict(part, Outcome.FOUND)
    empty: list[bool] = []
    for trial in result.trials:
        if trial.manipulation == part and trial.counted and trial.scores:
            empty.extend(trial.scores.samples.degenerate)
    if 2 * sum(empty) > len(empty):
        return Verdict(part, Outcome.EMPTY_MAPS, empty=(sum(empty), len(empty)))
    for name, score, lead in unbeaten:
        most = NEGLIGIBLE if score < _NO_ROOM else -NEGLIGIBLE
        if lead.half_width is not None and lead.mean + lead.half_width < most:
            return Verdict(part, Outcome.MISSED, name)
    name, score, lead = unbeaten[0]
    samples = _samples_needed(result, part, lead) if score < _NO_ROOM else None
    return Verdict(part, Outcome.TOO_LITTLE_EVIDENCE, name, samples)


def _samples_needed(result: Result, part: str, lead: Difference) -> int:
    """Estimate the samples needed for the interval to exclude 0 or the negligible lead, if its middle stays put."""
    now = max(len(trial.scores.samples) for trial in result.trials if trial.manipulation == part and trial.scores)
    wanted = max(lead.mean, NEGLIGIBLE - lead.mean)
    factor = 16 if lead.half_width is None else max(2 * (lead.half_width / wanted) ** 2, 2)
    return max(min(ceil(now * factor), _MOST_SAMPLES), 2 * now)


def reliance(result: Result) -> dict[str, float | None]:
    """Return the share of predictions that change with each manipulation. None if no model was certified for it."""
    rates: dict[str, list[float]] = {}
    for trial in result.trials:
        if trial.certificate.flip_rate is not None:
            counted = rates.setdefault(trial.manipulation, [])
            if trial.counted:
                counted.append(trial.certificate.flip_rate)
    return {part: fmean(flip_rates) if flip_rates else None for part, flip_rates in rates.items()}


class Weakness(Enum):
    FAILS_RULE = auto()
    """It scores under two thirds in a part for which the task says what a low score means."""
    REVERSES_RULE = auto()
    BEHIND_CONTROL = auto()
    MATCHED_BY_CONTROL = auto()
    MISSES_PART = auto()
    """In another part, it gets less than a third of the way from chance to a perfect score."""
    CREDITS_NONCORRELATING = auto()
    EMPTY_MAPS = auto()


@dataclass(frozen=True)
class WeakSpot:
    kind: Weakness
    name: str = ""
    """The name of the part or the control, where it is about one."""
    score: Estimate | None = None


def weak_spots(result: Result, shortfall: WeakSpot | None) -> list[WeakSpot]:
    """List a method's weaknesses. `shortfall` is that against the best control, if the method does not beat it."""
    assert result.summary
    metric = metrics_of(result)[result.task.headline]
    spots = []
    for name, part in result.summary.by_manipulation.items():
        score = part.get(metric.name)
        if score is None:
            continue
        if name in result.task.failures:
            if score.mean < _GOOD:
                kind = Weakness.REVERSES_RULE if score.mean < -_POOR else Weakness.FAILS_RULE
                spots.append(WeakSpot(kind, name, score))
        elif metric.range and score.mean - score.chance < _POOR * (metric.range[1] - score.chance):
            spots.append(WeakSpot(Weakness.MISSES_PART, name, score))
    if shortfall:
        spots.append(shortfall)
    wrong = result.summary.metrics.get(ON_NONCORRELATING)
    if wrong and wrong.low is not None and wrong.low > wrong.chance:
        spots.append(WeakSpot(Weakness.CREDITS_NONCORRELATING, score=wrong))
    if result.summary.degenerate:
        spots.append(WeakSpot(Weakness.EMPTY_MAPS))
    return spots
