"""The headline of the shortcut tasks: whether a method's share on B rises with a model's reliance on it."""

from collections.abc import Sequence
from math import atanh, sqrt, tanh
from statistics import correlation

from attribution_benchmark.metrics import AcrossModels


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> tuple[float, float | None, float | None]:
    """Return Spearman's correlation, with Bonett and Wright's interval. A constant correlates with nothing."""
    first_ranks = _ranks(first)
    second_ranks = _ranks(second)
    if len(set(first_ranks)) < 2 or len(set(second_ranks)) < 2:
        return 0.0, None, None
    rho = correlation(first_ranks, second_ranks)
    if len(first) < 4 or abs(rho) >= 1:
        return rho, None, None
    half_width = 1.96 * sqrt((1 + rho**2 / 2) / (len(first) - 3))
    return rho, tanh(atanh(rho) - half_width), tanh(atanh(rho) + half_width)


def _ranks(values: Sequence[float]) -> list[float]:
    """Rank the values, giving ties their mean rank. scipy.stats would take a second to import."""
    rounded = [round(value, 9) for value in values]  # keeps floating-point noise from breaking ties
    ranks = []
    for value in rounded:
        smaller = sum(other < value for other in rounded)
        ranks.append(smaller + rounded.count(value) / 2)
    return ranks


CORRELATION = AcrossModels(
    name="correlation",
    title="Correlation",
    legend="Correlation: Spearman's, over models, of Attr% on N with the accuracy lost by intervention.",
    range=(-1, 1),
    metric="attr_noncorrelating",
    measurement="drop",
    compute=rank_correlation,
)
