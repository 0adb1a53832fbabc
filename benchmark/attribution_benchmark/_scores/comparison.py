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
    """Two results can be paired when these are equal."""
    return tuple(
        (trial.name, trial.weights, tuple(sample.index for sample in trial.scores.samples))
        for trial in result.trials
        if trial.counted and trial.scores
    )


def difference(first: Result, second: Result, metric: str, *, manipulation: str | None = None) -> Difference:
    """`first` less `second`. Within one manipulation there are too few models, so that is over samples."""

    ours, theirs = (
        gather([trial for trial in each.trials if manipulation in (None, trial.manipulation)])
        for each in (first, second)
    )

    def estimate(observed: Observations, evidence: Evidence) -> tuple[float, float | None]:
        return interval(observed, manipulation is None and has_repeats(evidence))

    if models_and_inputs(first) == models_and_inputs(second):
        return Difference(*estimate(_paired(ours, theirs, metric), ours), paired=True)
    (mean, our_half), (other, other_half) = (estimate(observations(each, metric), each) for each in (ours, theirs))
    half = None if our_half is None or other_half is None else hypot(our_half, other_half)
    return Difference(mean - other, half, paired=False)


def _paired(ours: Evidence, theirs: Evidence, metric: str) -> Observations:
    differences: Observations = defaultdict(dict)
    for name, units in ours.items():
        for unit, samples in units.items():
            pairs = zip(samples, theirs[name][unit], strict=True)
            both = [(a, b) for a, b in pairs if metric in a.metrics and metric in b.metrics]
            if both:
                differences[name][unit] = by_input((a.index, a.metrics[metric] - b.metrics[metric]) for a, b in both)
    return differences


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
    return unit_means(observations(gather(result.trials), result.task.headline))


def rank_ranges(scores: Mapping[str, Sequence[UnitMeans]]) -> dict[str, Rank]:
    """Each method has its scores on the same tasks, which weigh alike.

    A range runs from 1 plus the number of methods that are significantly better, to the number of methods less
    those significantly worse. The tests are paired over units, with Holm's correction over that method's own.
    """
    tasks = [UnitTable(members) for members in zip(*scores.values(), strict=True)]
    ranks, count = {}, len(scores)
    for at, label in enumerate(scores):
        lead, p_values = paired_tests(tasks, at)
        others = np.delete(np.arange(count), at)
        ordered = others[np.argsort(p_values[others], kind="stable")]
        decided = lead[ordered[np.logical_and.accumulate(p_values[ordered] <= _LEVEL / np.arange(count - 1, 0, -1))]]
        ranks[label] = 1 + int((decided < 0).sum()), count - int((decided > 0).sum())
    return ranks
