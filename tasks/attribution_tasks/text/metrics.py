"""The metrics of rationales, which select some words outright."""

from collections.abc import Callable
from math import comb
from typing import Any

from numpy.typing import NDArray

from attribution_benchmark.metrics import Details, Metric, precision, recall


def selected_share(heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    return None if details.selected is None else details.selected / region.size


def best_precision(heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    return None if details.selected is None else precision(region * 1.0, region, details)


def best_recall(heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    return None if details.selected is None else recall(region * 1.0, region, details)


def any_hit(heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    """The chance that the selection holds a word of the region, if ties at its cut are broken at random."""
    if not details.selected:
        return details.selected
    cut = sorted(heat.flat)[-details.selected]
    above = heat > cut
    tied = heat == cut
    places_left = details.selected - int(above.sum())
    tied_outside = int((tied & ~region).sum())
    all_miss = comb(tied_outside, places_left) / comb(int(tied.sum()), places_left)
    return 1.0 if (above & region).any() else 1 - all_miss


def _metric(name: str, compute: Callable[..., float | None], title: str, meaning: str) -> Metric:
    legend = f"{title}: {meaning}"
    return Metric(
        name=name, compute=compute, title=title, legend=legend, range=(0, 1), chance="flat", for_selections=True
    )


SELECTED = _metric("selected", selected_share, "Selected", "the share of the words that a rationale selects.")
BEST_PRECISION = _metric(
    "best_precision", best_precision, "Precision at best", "the most that a selection of that size can reach."
)
BEST_RECALL = _metric("best_recall", best_recall, "Recall at best", "the most that a selection of that size can reach.")
ANY_HIT = _metric("any_hit", any_hit, "Hold a region word", "how many rationales hold a word of the region.")
