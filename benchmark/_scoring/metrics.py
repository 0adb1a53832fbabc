"""One map's scores against its region."""

from dataclasses import dataclass
from math import comb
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


def measure(
    heat: NDArray[Any],
    region: NDArray[Any],
    decoy: NDArray[Any] | None = None,
    *,
    twin: bool = False,
    selection: bool = False,
) -> Measurement:
    """`heat` is non-negative. An all-zero map ranks every feature alike, and so scores chance.

    A `selection`, such as a rationale, is scored on the features that it holds in place of the top k.
    """
    if not region.any():
        raise BenchmarkError("An input's region is empty, so there is nothing for a method to find.")
    flat = np.ones(region.size)
    degenerate = not heat.any()
    region, decoy = region.ravel(), None if decoy is None else decoy.ravel()
    weights = flat if degenerate else heat.ravel().astype(np.float64) / heat.max()
    size, selected = int(region.sum()), int(np.count_nonzero(heat))
    k = selected if selection and selected else min(_budget(HEADLINE_PERCENT, region.size), size)
    metrics, chance = (_metrics(each, region, decoy, k, twin) for each in (weights, flat))
    if selection:
        best = min(size, k)
        shared = {"selected": selected / region.size, "best_precision": best / k, "best_recall": best / size}
        metrics |= shared | {"any_hit": float(heat.ravel()[region].any())}
        chance |= shared | {"any_hit": 1 - comb(region.size - size, selected) / comb(region.size, selected)}
    return Measurement(metrics, chance, degenerate)


def _metrics(
    weights: NDArray[Any], region: NDArray[Any], decoy: NDArray[Any] | None, k: int, twin: bool
) -> dict[str, float]:
    metrics = {"attr": _share(weights, region)}
    for suffix, budget in {"": k, **{f"@{p}%": _budget(p, len(weights)) for p in FIXED_PERCENTS}}.items():
        hits = expected_hits(weights, region, budget)
        metrics[f"precision{suffix}"] = hits / budget
        metrics[f"recall{suffix}"] = hits / int(region.sum())
    if decoy is not None:
        metrics["attr_noncorrelating"] = _share(weights, decoy)
        if twin:
            k = min(k, int(decoy.sum()))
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
