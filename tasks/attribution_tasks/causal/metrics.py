"""The headline of the shortcut tasks: whether a method's share on B rises with a model's reliance on it."""

from collections.abc import Sequence
from math import atanh, sqrt, tanh
from statistics import correlation

from attribution_benchmark.metrics import AcrossModels


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> tuple[float, float | None, float | None]:
    """Spearman's, with Bonett and Wright's interval. A constant correlates with nothing."""
    ranks = [_ranks(first), _ranks(second)]
    if any(len(set(each)) < 2 for each in ranks):
        return 0.0, None, None
    rho = correlation(*ranks)
    if len(first) < 4 or abs(rho) >= 1:
        return rho, None, None
    half = 1.96 * sqrt((1 + rho**2 / 2) / (len(first) - 3))
    return rho, tanh(atanh(rho) - half), tanh(atanh(rho) + half)


def _ranks(values: Sequence[float]) -> list[float]:
    """scipy.stats takes a second to import. Rounding keeps floating-point noise from breaking ties."""
    rounded = [round(value, 9) for value in values]
    return [sum(other < value for other in rounded) + rounded.count(value) / 2 for value in rounded]


CORRELATION = AcrossModels(
    name="correlation",
    title="Correlation",
    legend="Correlation: Spearman's, over models, of Attr% on N with the accuracy lost by intervention.",
    range=(-1, 1),
    metric="attr_noncorrelating",
    measurement="drop",
    compute=rank_correlation,
)
