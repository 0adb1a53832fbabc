"""Differences between methods, and ranks as ranges. Noise widens a method's range, and never improves it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot

import numpy as np

from .._store.records import Result
from .intervals import UnitMeans
from .paired_tests import UnitTable, paired_tests
from .summary import Evidence, Observations, by_input, gather, has_repeats, interval, observations, unit_means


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
    """Return the models and inputs that a result was scored on. Two results can be paired when these are equal."""
    return tuple(
        (trial.name, trial.weights, tuple(sample.index for sample in trial.scores.samples))
        for trial in result.trials
        if trial.counted and trial.scores
    )


def difference(first: Result, second: Result, metric: str, *, manipulation: str | None = None) -> Difference:
    """Return `first` minus `second`.

    Within one manipulation there are too few models, so that interval is over samples.
    """

    def evidence_of(result: Result) -> Evidence:
        return gather([trial for trial in result.trials if manipulation is None or trial.manipulation == manipulation])

    def estimate(observed: Observations, evidence: Evidence) -> tuple[float, float | None]:
        over_trials = manipulation is None and has_repeats(evidence)
        return interval(observed, over_trials)

    ours = evidence_of(first)
    theirs = evidence_of(second)
    if models_and_inputs(first) == models_and_inputs(second):
        mean, half = estimate(_paired(ours, theirs, metric), ours)
        return Difference(mean, half, paired=True)
    our_mean, our_half = estimate(observations(ours, metric), ours)
    their_mean, their_half = estimate(observations(theirs, metric), theirs)
    half = None if our_half is None or their_half is None else hypot(our_half, their_half)
    return Difference(our_mean - their_mean, half, paired=False)


def _paired(ours: Evidence, theirs: Evidence, metric: str) -> Observations:
    differences: Observations = defaultdict(dict)
    for name, units in ours.items():
        for unit, samples in units.items():
            gaps = []
            for our_sample, their_sample in zip(samples, theirs[name][unit], strict=True):
                if metric in our_sample.metrics and metric in their_sample.metrics:
                    gaps.append((our_sample.index, our_sample.metrics[metric] - their_sample.metrics[metric]))
            if gaps:
                differences[name][unit] = by_input(gaps)
    return differences


Rank = tuple[int, int]
"""The best and the worst place that the evidence allows."""
_LEVEL = 0.05


def leaders(ranks: Mapping[str, Rank], top: str) -> set[str]:
    """Return the method with the `top` score, and those whose ranges are no worse than its own.

    Noise alone makes no leader: a range that reaches the last place is not one's.
    """
    worst = ranks[top][1] if top in ranks else 0
    return {label for label, rank in ranks.items() if rank[0] == 1 and rank[1] <= worst and rank[1] < len(ranks)}


def headline_means(result: Result) -> UnitMeans:
    return unit_means(observations(gather(result.trials), result.task.headline))


def rank_ranges(scores: Mapping[str, Sequence[UnitMeans]]) -> dict[str, Rank]:
    """Return each method's range of ranks. Each has its scores on the same tasks, which have equal weight.

    A range runs from 1 plus the number of methods that are significantly better, to the number of methods minus
    those significantly worse. The tests are paired over units, with Holm's correction over that method's own.
    """
    tasks = [UnitTable(members) for members in zip(*scores.values(), strict=True)]
    count = len(scores)
    ranks = {}
    for index, label in enumerate(scores):
        lead, p_values = paired_tests(tasks, index)
        others = np.delete(np.arange(count), index)
        ordered = others[np.argsort(p_values[others], kind="stable")]
        # Holm's procedure goes up from the smallest p-value, and stops at the first that misses its threshold.
        thresholds = _LEVEL / np.arange(count - 1, 0, -1)
        is_significant = np.logical_and.accumulate(p_values[ordered] <= thresholds)
        significant_leads = lead[ordered[is_significant]]
        better = int((significant_leads < 0).sum())
        worse = int((significant_leads > 0).sum())
        ranks[label] = (1 + better, count - worse)
    return ranks
