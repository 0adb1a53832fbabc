"""Differences between methods, and ranks as ranges. Noise widens a method's range, and never improves it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._contracts.metric import MetricInfo
from .._store.records import Estimate, Result
from .evidence import Evidence, Groups, counted
from .intervals import ROUNDING, Array, Mean, UnitMeans, UnitTable, mean_of
from .paired_tests import holm, paired_tests


@dataclass(frozen=True)
class Difference:
    mean: float
    half_width: float | None
    paired: bool
    p_value: float | None = None

    @classmethod
    def of(cls, gap: Mean, *, paired: bool) -> "Difference":
        return cls(gap.value, gap.half_width, paired, gap.p_value)

    @property
    def is_positive(self) -> bool:
        """Whether the whole 95% interval lies above 0."""
        return self.half_width is not None and self.mean - self.half_width > 0

    @property
    def is_negative(self) -> bool:
        """Whether the whole 95% interval lies below 0."""
        return self.half_width is not None and self.mean + self.half_width < 0


def models_and_inputs(result: Result) -> list[object]:
    """Return the models and inputs that a result was scored on. Two results can be paired when these are equal."""
    return [
        (trial.name, trial.weights, trial.scores.samples.indices)
        for trial in result.trials
        if trial.counted and trial.scores
    ]


def difference(first: Result, second: Result, metric: str, *, manipulation: str | None = None) -> Difference:
    """Return `first` minus `second`.

    Within one manipulation there are too few models, so that interval is over samples.
    """

    def evidence_of(result: Result) -> Evidence:
        return Evidence(trial for trial in counted(result.trials) if manipulation in (None, trial.manipulation))

    def mean(scores: Array, groups: Groups) -> Mean:
        return groups.means(scores, over_units=manipulation is None and groups.has_repeats).of_row(0)

    ours = evidence_of(first)
    theirs = evidence_of(second)
    if models_and_inputs(first) == models_and_inputs(second):
        gap = mean(ours.scores(metric) - theirs.scores(metric), ours.groups)
        return Difference.of(gap, paired=True)
    our_mean = mean(ours.scores(metric), ours.groups)
    their_mean = mean(theirs.scores(metric), theirs.groups)
    # The difference of two independent means is twice the mean of the first and the negated second.
    half = mean_of([our_mean, replace(their_mean, value=-their_mean.value)])
    error = None if half.error is None else 2 * half.error
    return Difference.of(Mean(2 * half.value, error, half.freedom), paired=False)


def paired_difference(first: Array, second: Array, groups: Groups) -> Difference:
    """Return `first` minus `second`, which are two methods' scores on the samples that `groups` describes."""
    gap = groups.means((first - second)[None], over_units=groups.has_repeats).of_row(0)
    return Difference.of(gap, paired=True)


Rank = tuple[int, int]
"""The best and the worst place that the evidence allows."""
_LEVEL = 0.05


def leaders(ranks: Mapping[str, Rank], top: str) -> set[str]:
    """Return the method with the `top` score, and those whose ranges are no worse than its own.

    Noise alone makes no leader: a range that reaches the last place is not one's.
    """
    worst = ranks[top][1] if top in ranks else 0
    return {label for label, rank in ranks.items() if rank[0] == 1 and rank[1] <= worst and rank[1] < len(ranks)}


def may_lead(estimates: Mapping[str, Estimate], metrics: Iterable[MetricInfo]) -> bool:
    """Return whether a method is significantly above chance on each of the `metrics` that checks the headline."""
    for metric in metrics:
        estimate = estimates.get(metric.name)
        if metric.checks and (estimate is None or estimate.low is None or estimate.low <= estimate.chance + ROUNDING):
            return False
    return True


def headline_means(result: Result) -> UnitMeans:
    evidence = Evidence(counted(result.trials))
    return evidence.groups.unit_means(evidence.scores(result.task.headline)[0])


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
        significant_leads = lead[others][holm(p_values[others]) <= _LEVEL]
        better = int((significant_leads < 0).sum())
        worse = int((significant_leads > 0).sum())
        ranks[label] = (1 + better, count - worse)
    return ranks
