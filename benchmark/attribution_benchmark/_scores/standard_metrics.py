"""The metrics that are measured on every task where they apply. All take ties by their expectation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._contracts.metric import ATTR, PRECISION, Details, Metric
from .attr_precision_recall import Array, attr_percent, expected_hits, precision, recall, top_count

SCORING_VERSION = 1
"""Part of every board's name. Raise it when the same map could get another score."""

RECALL, CONTRAST, POINTING, ON_NONCORRELATING = "recall", "contrast", "pointing", "attr_noncorrelating"
FIXED_PERCENTS = (1, 2, 10, 20)


def average_precision(heat: Array, region: Array) -> float:
    """The mean, over the region's features, of the precision down to each (McSherry and Najork, 2008)."""
    _, group, sizes = np.unique(-heat.ravel(), return_inverse=True, return_counts=True)
    hits = np.bincount(group[region.ravel()], minlength=len(sizes))
    # For each rank: the size of its group of ties, the hits in that group, and the ranks and hits before it.
    size = np.repeat(sizes, sizes)
    hit = np.repeat(hits, sizes)
    ranks_before = np.repeat(sizes.cumsum() - sizes, sizes)
    hits_before = np.repeat(hits.cumsum() - hits, sizes)
    ranks = np.arange(1, heat.size + 1)
    hits_so_far = hits_before + 1 + (ranks - ranks_before - 1) * (hit - 1) / np.maximum(size - 1, 1)
    return float((hit / size * hits_so_far / ranks).sum() / hits.sum())


def pointing(heat: Array, region: Array) -> float:
    return expected_hits(heat, region, 1)


def contrast(heat: Array, region: Array, details: Details) -> float | None:
    # Where a task knows a finer truth, one twin's region is not the other's non-correlating one.
    if not details.twin or details.noncorrelating is None or details.truth:
        return None
    k = min(top_count(region, details), int(details.noncorrelating.sum()))
    return (expected_hits(heat, region, k) - expected_hits(heat, details.noncorrelating, k)) / k


def noncorrelating_share(heat: Array, region: Array, details: Details) -> float | None:
    return None if details.noncorrelating is None else attr_percent(heat, details.noncorrelating)


def special_share(heat: Array, region: Array, details: Details) -> float | None:
    return details.off_features


def _metric(
    name: str, compute: Callable[..., float | None], title: str | None = None, legend: str | None = None, least: int = 0
) -> Metric:
    explained = f"{title}: {legend}" if legend else legend
    return Metric(name=name, compute=compute, title=title, legend=explained, range=(least, 1), chance="flat")


PAPER_METRICS = (
    _metric(
        ATTR, attr_percent, "Attr%", "the share of the map's absolute attribution that lies in the effective region."
    ),
    _metric(
        PRECISION,
        precision,
        "Precision",
        "the share of the map's top 5% of features (at most the region's size) that lie in the region. "
        "A rationale is scored on the words that it selects.",
    ),
    _metric(RECALL, recall, "Recall", "the share of the region that those features cover."),
)
"""The metrics of Zhou et al."""
STANDARD = (
    *PAPER_METRICS,
    _metric(
        CONTRAST,
        contrast,
        "Contrast",
        "a map's precision on the region that its model uses, minus its precision on the region that a twin model "
        "uses in the same input. Both use the top 5% of features, or as many as the smaller region has if "
        "that is fewer. A map that ignores the model scores 0.",
        -1,
    ),
    _metric("average_precision", average_precision, "AP", "average precision, over every threshold on the map."),
    _metric(POINTING, pointing, "Pointing", "how often the map's highest feature lies in the region."),
    _metric(
        ON_NONCORRELATING,
        noncorrelating_share,
        "Attr% on N",
        "the share on non-correlating features, which are unrelated to the label. Lower is better.",
    ),
    _metric(
        "attr_special",
        special_share,
        "Special tokens",
        "their share of the map. The other scores are over words alone.",
    ),
    *(
        _metric(f"{name}@{percent}%", partial(compute, percent=percent))
        for percent in FIXED_PERCENTS
        for name, compute in ((PRECISION, precision), (RECALL, recall))
    ),
)
