"""Differences between methods, and ranks as ranges. Noise widens a method's range, and never improves it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot

from .._store.records import Result, TrialResult
from .intervals import Mean, UnitMeans, mean_of, mean_over_units
from .summary import gather, has_repeats, interval, unit_means


@dataclass(frozen=True)
class Difference:
    mean: float
    half_width: float | None
    paired: bool

    @property
    def is_positive(self) -> bool:
        """Whether the whole 95% interval lies above 0."""
        return self.half_width is not None and self.mean - self.half_width > 0


def models_and_inputs(result: Result) -> tuple[object, ...]:
    """Two results can be paired when these are equal."""
    return tuple(
        (trial.name, trial.weights, tuple(sample.index for sample in trial.scores.samples))
        for trial in result.trials
        if trial.counted and trial.scores
    )


def difference(first: Result, second: Result, metric: str, *, manipulation: str | None = None) -> Difference:
    """`first` less `second`. Within one manipulation there are too few models, so that is over samples."""

    def estimate(trials: Sequence[TrialResult]) -> tuple[float, float | None]:
        evidence = gather([trial for trial in trials if manipulation in (None, trial.manipulation)])
        return interval(evidence, metric, manipulation is None and has_repeats(evidence))

    if models_and_inputs(first) == models_and_inputs(second):
        theirs = {trial.name: trial for trial in second.trials}
        differences = [
            _less(trial, theirs[trial.name], metric) for trial in first.trials if trial.counted and trial.scores
        ]
        return Difference(*estimate(differences), paired=True)
    (ours, our_half), (others, other_half) = estimate(first.trials), estimate(second.trials)
    half = None if our_half is None or other_half is None else hypot(our_half, other_half)
    return Difference(ours - others, half, paired=False)


def _less(first: TrialResult, second: TrialResult, metric: str) -> TrialResult:
    assert first.scores and second.scores
    samples = tuple(
        ours.model_copy(update={"metrics": {metric: ours.metrics[metric] - theirs.metrics[metric]}})
        for ours, theirs in zip(first.scores.samples, second.scores.samples, strict=True)
        if metric in ours.metrics and metric in theirs.metrics
    )
    return first.model_copy(update={"scores": first.scores.model_copy(update={"samples": samples})})


Rank = tuple[int, int]
"""The best and the worst place that the evidence allows."""
_LEVEL = 0.05


def leaders(ranks: Mapping[str, Rank], top: str) -> set[str]:
    """The method with the `top` score, and those whose ranges are no worse than its own.

    Noise alone makes no leader: a range that reaches the last place is not one's.
    """
    worst = ranks[top][1] if top in ranks else 0
    return {label for label, rank in ranks.items() if rank[0] == 1 and rank[1] <= worst and rank[1] < len(ranks)}


def headline_means(result: Result) -> UnitMeans:
    return unit_means(gather(result.trials), result.task.headline)


def rank_ranges(scores: Mapping[str, Sequence[UnitMeans]]) -> dict[str, Rank]:
    """Each method has its scores on the same tasks, which weigh alike.

    A range runs from 1 plus the number of methods that are significantly better, to the number of methods less
    those significantly worse. The tests are paired over units, with Holm's correction over that method's own.
    """
    ranks = {}
    for label, ours in scores.items():
        leads = [mean_of(list(map(_lead, ours, theirs))) for other, theirs in scores.items() if other != label]
        decided = _holm(leads)
        ranks[label] = (
            1 + sum(lead.value < 0 for lead in decided),
            len(scores) - sum(lead.value > 0 for lead in decided),
        )
    return ranks


def _lead(ours: UnitMeans, theirs: UnitMeans) -> Mean:
    paired = {
        stratum: {unit: score - theirs[stratum][unit] for unit, score in units.items() if unit in theirs[stratum]}
        for stratum, units in ours.items()
    }
    return mean_over_units(paired) if all(paired.values()) else Mean(0)


def _holm(leads: Sequence[Mean]) -> Sequence[Mean]:
    """Those that differ from 0."""
    ordered = sorted(leads, key=lambda lead: lead.p_value)
    doubtful = (at for at, lead in enumerate(ordered) if lead.p_value > _LEVEL / (len(ordered) - at))
    return ordered[: next(doubtful, len(ordered))]
