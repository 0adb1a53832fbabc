"""The three metrics of Zhou et al., on one map: Attr%, precision and recall against the effective region."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._contracts.metric import Details

HEADLINE_PERCENT = 5
Array = NDArray[Any]


def attr_percent(heat: Array, region: Array) -> float:
    """Return the share of the map's total that lies in the region."""
    weights = heat / heat.max()  # so that the sums cannot overflow
    inside = weights[region].sum()
    return float(inside / (inside + weights[~region].sum()))


def precision(heat: Array, region: Array, details: Details, percent: float | None = None) -> float:
    """Give the share of the top features that lie in the region: the top 5%, or `percent`, or a selection's own."""
    k = top_count(region, details, percent)
    return expected_hits(heat, region, k) / k


def recall(heat: Array, region: Array, details: Details, percent: float | None = None) -> float:
    """Give the share of the region that those top features cover."""
    return expected_hits(heat, region, top_count(region, details, percent)) / int(region.sum())


def expected_hits(heat: Array, region: Array, k: int) -> float:
    """Return how many of the top k features lie in the region on average, if ties at the cut are broken at random."""
    cut = np.partition(heat, -k, axis=None)[-k]
    above, tied = heat > cut, heat == cut
    places_left = k - int(above.sum())
    return int((above & region).sum()) + places_left * int((tied & region).sum()) / int(tied.sum())


def top_count(region: Array, details: Details, percent: float | None = None) -> int:
    """Return how many top features count. A map that selects features outright is scored on its own selection."""
    if percent:
        return math.ceil(percent * region.size / 100)
    if details.selected:
        return details.selected
    return min(math.ceil(HEADLINE_PERCENT * region.size / 100), int(region.sum()))
