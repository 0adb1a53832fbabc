"""Estimates with their 95% intervals."""

from collections.abc import Mapping, Sequence
from math import atanh, fsum, sqrt, tanh
from statistics import correlation, fmean

from scipy.special import stdtrit


def stratified_interval(strata: Sequence[Sequence[float]]) -> tuple[float, float | None]:
    """The mean of the strata's means, and the half-width of its Student's t interval.

    Degrees of freedom are Welch and Satterthwaite's, since manipulations differ widely in spread. A
    stratum of one borrows the others' mean variance. If all are of one, there is no interval.
    """
    means = [fmean(stratum) for stratum in strata]
    spread = [
        (fsum((value - mean) ** 2 for value in stratum) / (len(stratum) - 1), len(stratum))
        for stratum, mean in zip(strata, means, strict=True)
        if len(stratum) > 1
    ]
    if not spread:
        return fmean(means), None
    lone = len(strata) - len(spread)
    terms = [(variance * (1 / size + lone / len(spread)), size - 1) for variance, size in spread]
    total = fsum(term for term, _ in terms)
    if total == 0:
        return fmean(means), 0.0
    freedom = 1 / fsum((term / total) ** 2 / degrees for term, degrees in terms)
    return fmean(means), float(stdtrit(freedom, 0.975)) * sqrt(total) / len(strata)


def clustered_interval(strata: Sequence[Mapping[str, float]]) -> tuple[float, float | None]:
    """The same where one unit has a value in several strata, as a trunk has under each rule.

    A unit's deviations from its strata's means are added up before they are squared. Where every unit is in
    every stratum, this is Student's t on the units' own means.
    """
    means = [fmean(stratum.values()) for stratum in strata]
    units = {unit for stratum in strata for unit in stratum}
    if len(units) < 2:
        return fmean(means), None
    pairs = list(zip(strata, means, strict=True))
    deviations = [fsum((each[unit] - mean) / len(each) for each, mean in pairs if unit in each) for unit in units]
    variance = len(units) / (len(units) - 1) * fsum(each**2 for each in deviations)
    return fmean(means), float(stdtrit(len(units) - 1, 0.975)) * sqrt(variance) / len(strata)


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
