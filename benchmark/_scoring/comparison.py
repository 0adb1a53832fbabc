"""Differences between two methods on one task."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

from .._core.records import Result, TrialResult
from .summary import gather, has_repeats, interval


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
