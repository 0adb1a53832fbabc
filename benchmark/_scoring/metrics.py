"""One map's scores against its region."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.errors import BenchmarkError

SCORING_VERSION = 1
"""Part of every score's cache key. Raise it when the same map could get another score."""

HEADLINE_PERCENT = 5
FIXED_PERCENTS = (1, 2, 10, 20)


@dataclass(frozen=True)
class Measurement:
    metrics: dict[str, float]
    chance: dict[str, float]
    degenerate: bool


def measure(heat: NDArray[Any], region: NDArray[Any], decoy: NDArray[Any] | None = None) -> Measurement:
    """`heat` is non-negative. An all-zero map ranks every feature alike, and so scores chance."""
    if not region.any():
        raise BenchmarkError("An input's region is empty, so there is nothing for a method to find.")
    flat = np.ones(region.size)
    degenerate = not heat.any()
    region, decoy = region.ravel(), None if decoy is None else decoy.ravel()
    weights = flat if degenerate else heat.ravel().astype(np.float64) / heat.max()
    return Measurement(_metrics(weights, region, decoy), _metrics(flat, region, decoy), degenerate)


def _metrics(weights: NDArray[Any], region: NDArray[Any], decoy: NDArray[Any] | None) -> dict[str, float]:
    size = int(region.sum())
    k = min(_budget(HEADLINE_PERCENT, len(weights)), size)
    metrics = {"attr": _share(weights, region)}
    for suffix, budget in {"": k, **{f"@{p}%": _budget(p, len(weights)) for p in FIXED_PERCENTS}}.items():
        hits = expected_hits(weights, region, budget)
        metrics[f"precision{suffix}"] = hits / budget
        metrics[f"recall{suffix}"] = hits / size
    if decoy is not None and decoy.any():
        k = min(k, int(decoy.sum()))
        metrics["attr_noncorrelating"] = _share(weights, decoy)
        metrics["contrast"] = (expected_hits(weights, region, k) - expected_hits(weights, decoy, k)) / k
    return metrics


def expected_hits(weights: NDArray[Any], region: NDArray[Any], k: int) -> float:
    """How many of the top k features lie in the region, if ties at the cut are broken at random."""
    cut = np.partition(weights, -k)[-k]
    above, tied = weights > cut, weights == cut
    places_left = k - int(above.sum())
    return int((above & region).sum()) + places_left * int((tied & region).sum()) / int(tied.sum())


def _share(weights: NDArray[Any], region: NDArray[Any]) -> float:
    inside = weights[region].sum()
    return float(inside / (inside + weights[~region].sum()))


def _budget(percent: int, features: int) -> int:
    return -(-percent * features // 100)
