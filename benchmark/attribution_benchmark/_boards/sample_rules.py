"""The rules that the stored scores of one input obey, whichever map they came from.

A chance level is a size: that of Attr% is the region's share of the features, and that of recall is the budget's
share. So precision gives a count of hits at each budget, and these counts constrain one another.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._contracts.metric import ATTR, PRECISION, MetricInfo
from .._scores.evidence import Evidence
from .._scores.intervals import Array
from .._scores.standard_metrics import CONTRAST, FIXED_PERCENTS, ON_NONCORRELATING, POINTING, RECALL

_ROUNDING = 3e-6
_BUDGETS = ("", *(f"@{percent}%" for percent in FIXED_PERCENTS))
_PRECISIONS = [f"{PRECISION}{budget}" for budget in _BUDGETS]
_RECALLS = [f"{RECALL}{budget}" for budget in _BUDGETS]

Rows = Mapping[str, Array]
"""Each metric's value on each sample. NaN is none, and breaks no rule on its size."""
Breach = tuple[str, Any]
"""What is wrong, and a mask of the samples on which it is."""


def sample_faults(evidence: Evidence, known: Mapping[str, MetricInfo], needed: set[str]) -> dict[int, str]:
    """Return the first rule that each faulty sample breaks, by the sample's position."""
    faults: dict[int, str] = {}
    for fault, is_faulty in _breaches(evidence, known, {*needed, ATTR, *_PRECISIONS, *_RECALLS}):
        for position in is_faulty.nonzero()[0].tolist():
            faults.setdefault(position, fault)
    return faults


def _breaches(evidence: Evidence, known: Mapping[str, MetricInfo], needed: set[str]) -> Iterator[Breach]:
    names = tuple(dict.fromkeys([*evidence.metrics, *needed]))
    scores = evidence.scores(*names)
    chances = evidence.chances(*names)
    is_missing = np.isnan(scores)
    is_needed = np.array([name in needed for name in names])
    is_unknown = np.array([name not in known for name in names])
    is_incomplete = is_missing[is_needed].any(0) | (is_missing != np.isnan(chances)).any(0)
    yield "a score is missing, or is of an unknown metric", is_incomplete | ~is_missing[is_unknown].all(0)

    limits = np.array([(name in known and known[name].range) or (-inf, inf) for name in names])
    least, greatest = limits[:, :1], limits[:, 1:]
    is_outside = (scores < least) | (scores > greatest) | (chances < least) | (chances > greatest)
    for row in np.flatnonzero(is_outside.any(1)):
        yield f"{names[row]} or its chance level is out of range", is_outside[row]

    nowhere = np.full(scores.shape[1], np.nan)
    score_rows = defaultdict(lambda: nowhere, zip(names, scores, strict=True))
    chance_rows = defaultdict(lambda: nowhere, zip(names, chances, strict=True))
    with np.errstate(over="ignore", invalid="ignore"):  # values that are out of range may be of any size
        yield from _chance_breaches(chance_rows)
        yield from _score_breaches(score_rows, chance_rows, evidence.degenerate)


def _chance_breaches(chance: Rows) -> Iterator[Breach]:
    region = chance[ATTR]
    noncorrelating = np.nan_to_num(chance[ON_NONCORRELATING])
    alike = _stacked(chance, [*_PRECISIONS, POINTING])
    has_no_size = (region <= 0) | (region + noncorrelating > 1 + _ROUNDING) | _differ(alike, region).any(0)
    yield "its chance levels do not follow from one size of region", has_no_size

    budgets = np.array(FIXED_PERCENTS)[:, None] / 100
    is_too_small = (_stacked(chance, _RECALLS[1:]) < budgets - _ROUNDING).any(0) | (chance[RECALL] <= 0)
    yield "the chance level of its recall is not its budget", is_too_small

    wrong_contrast = _differ(chance[CONTRAST], region - noncorrelating)
    yield "the chance level of contrast does not follow from the sizes of the two regions", wrong_contrast


def _score_breaches(scores: Rows, chance: Rows, degenerate: NDArray[np.bool_]) -> Iterator[Breach]:
    is_off_chance = _differ(scores[ATTR], chance[ATTR]) | _differ(scores[PRECISION], chance[PRECISION])
    yield "an all-zero map must score chance", degenerate & is_off_chance

    # Each budget and its hits, both as shares of all the features.
    budgets = _stacked(chance, _RECALLS)
    hits = _stacked(scores, _PRECISIONS) * budgets
    wrong_recalls = _differ(hits, _stacked(scores, _RECALLS) * chance[ATTR])
    for budget, is_wrong in zip(_BUDGETS, wrong_recalls, strict=True):
        yield f"its recall{budget} does not follow from its precision{budget}", is_wrong

    smallest_first = np.lexsort((hits, budgets), axis=0)
    more_features = np.diff(np.take_along_axis(budgets, smallest_first, 0), axis=0)
    more_hits = np.diff(np.take_along_axis(hits, smallest_first, 0), axis=0)
    is_impossible = (more_hits < -_ROUNDING) | (more_hits > more_features + _ROUNDING)
    yield "its precisions at different budgets cannot come from one map", is_impossible.any(0)

    k = np.minimum(budgets[0], np.nan_to_num(chance[ON_NONCORRELATING]))
    least = 2 * (hits[0] - (budgets[0] - k)) - k - 3 * _ROUNDING
    lead = scores[CONTRAST] * k
    yield "its contrast does not fit its precision", (lead < least) | (lead > hits[0] + _ROUNDING)


def _stacked(rows: Rows, names: list[str]) -> Array:
    return np.array([rows[name] for name in names])


def _differ(first: Array, second: Array) -> NDArray[np.bool_]:
    return abs(first - second) > _ROUNDING
