"""What the stored scores of one input must satisfy, whichever map they came from.

A chance level is a size: that of Attr% is the region's share of the features, and that of recall is the
budget's share. So precision gives a count of hits at each budget, and these counts constrain one another.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import inf

from .._core.records import ATTR, PRECISION, MetricInfo, SampleScore
from .._scoring.standard_metrics import CONTRAST, FIXED_PERCENTS, HEADLINE_PERCENT, ON_NONCORRELATING, POINTING, RECALL

_ROUNDING = 3e-6
_BUDGETS = {"": HEADLINE_PERCENT, **{f"@{percent}%": percent for percent in FIXED_PERCENTS}}


def sample_fault(sample: SampleScore, known: Mapping[str, MetricInfo], needed: set[str]) -> str | None:
    needed = needed | {ATTR, *(f"{name}{budget}" for name in (PRECISION, RECALL) for budget in _BUDGETS)}
    if not needed <= sample.metrics.keys() == sample.chance.keys() <= known.keys():
        return "a score is missing, or is of an unknown metric"
    for name, value in (*sample.metrics.items(), *sample.chance.items()):
        least, greatest = known[name].range or (-inf, inf)
        if not least <= value <= greatest:
            return f"{name} or its chance level is out of range"
    return next(_chance_faults(sample.chance), None) or next(_score_faults(sample), None)


def _chance_faults(chance: Mapping[str, float]) -> Iterator[str]:
    region = chance[ATTR]
    alike = [chance[f"{PRECISION}{budget}"] for budget in _BUDGETS] + [chance.get(POINTING, region)]
    if (
        region <= 0
        or region + chance.get(ON_NONCORRELATING, 0) > 1 + _ROUNDING
        or not all(_equal(each, region) for each in alike)
    ):
        yield "its chance levels do not follow from one size of region"
    if (
        any(chance[f"{RECALL}@{percent}%"] < percent / 100 - _ROUNDING for percent in FIXED_PERCENTS)
        or chance[RECALL] <= 0
    ):
        yield "the chance level of its recall is not its budget"
    if CONTRAST in chance and not _equal(chance[CONTRAST], region - chance.get(ON_NONCORRELATING, 0)):
        yield "the chance level of contrast does not follow from the sizes of the two regions"


def _score_faults(sample: SampleScore) -> Iterator[str]:
    scores, chance = sample.metrics, sample.chance
    if sample.degenerate and not all(_equal(scores[name], chance[name]) for name in (ATTR, PRECISION)):
        yield "an all-zero map must score chance"
    # Each budget with its hits, both as shares of all the features.
    counts = {
        budget: (chance[f"{RECALL}{budget}"], scores[f"{PRECISION}{budget}"] * chance[f"{RECALL}{budget}"])
        for budget in _BUDGETS
    }
    for budget, (_, hits) in counts.items():
        if not _equal(hits, scores[f"{RECALL}{budget}"] * chance[ATTR]):
            yield f"its recall{budget} does not follow from its precision{budget}"
    for (fewer, first), (more, second) in pairwise(sorted(counts.values())):
        if not -_ROUNDING <= second - first <= more - fewer + _ROUNDING:
            yield "its precisions at different budgets cannot come from one map"
    if CONTRAST in scores:
        (budget_share, hits), k = counts[""], min(chance[RECALL], chance.get(ON_NONCORRELATING, 0))
        if not 2 * (hits - (budget_share - k)) - k - 3 * _ROUNDING <= scores[CONTRAST] * k <= hits + _ROUNDING:
            yield "its contrast does not fit its precision"


def _equal(first: float, second: float) -> bool:
    return abs(first - second) <= _ROUNDING
