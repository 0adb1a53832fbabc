"""Estimates with their 95% intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import fsum, inf, sqrt
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Array = NDArray[np.float64]
UnitMeans = Mapping[str, Mapping[str, float]]
"""For each stratum, the mean score of each independent unit."""


@dataclass(frozen=True)
class Mean:
    """A mean, with its standard error and that error's degrees of freedom. Too little evidence gives no error."""

    value: float
    error: float | None = None
    freedom: float = inf

    @property
    def half_width(self) -> float | None:
        """The half-width of Student's t interval."""
        return None if self.error is None else float(stdtrit(self.freedom, 0.975)) * self.error


@np.errstate(divide="ignore", invalid="ignore")
def welch(variances: Array, freedoms: Array) -> tuple[Array, Array]:
    """Add independent variances along the last axis. Return the sum, and its Welch-Satterthwaite degrees of freedom."""
    total = variances.sum(-1)
    shares = variances / total[..., None]
    freedom = 1 / (shares**2 / freedoms).sum(-1)
    return total, np.where(total > 0, freedom, np.inf)


def _with_error(value: float, terms: Sequence[tuple[float, float]], count: int) -> Mean:
    """The mean of `count` independent parts. Each term is a variance, with its degrees of freedom."""
    variances, freedoms = np.array(terms).T
    total, freedom = welch(variances, freedoms)
    return Mean(value, sqrt(total) / count, float(freedom))


def mean_of(parts: Sequence[Mean]) -> Mean:
    """Return the mean of independent means, such as those of several tasks."""
    value = fmean(part.value for part in parts)
    terms = [(part.error**2, part.freedom) for part in parts if part.error is not None]
    return _with_error(value, terms, len(parts)) if len(terms) == len(parts) else Mean(value)


def stratified_mean(strata: Sequence[Sequence[float]]) -> Mean:
    """The mean of the strata's means.

    Degrees of freedom are Welch and Satterthwaite's, since manipulations differ widely in spread. A
    stratum of one borrows the others' mean variance. If all are of one, there is no error.
    """
    means = [fmean(stratum) for stratum in strata]
    spread = [
        (fsum((value - mean) ** 2 for value in stratum) / (len(stratum) - 1), len(stratum))
        for stratum, mean in zip(strata, means, strict=True)
        if len(stratum) > 1
    ]
    if not spread:
        return Mean(fmean(means))
    lone = len(strata) - len(spread)
    terms = [(variance * (1 / size + lone / len(spread)), size - 1) for variance, size in spread]
    return _with_error(fmean(means), terms, len(strata))


def clustered_mean(strata: Sequence[Mapping[str, float]]) -> Mean:
    """Return the mean of the strata's means where one unit is in several strata, as a backbone is under each rule.

    A unit's deviations from its strata's means are added up before they are squared. Where every unit is in
    every stratum, this is Student's t on the units' own means.
    """
    means = [fmean(stratum.values()) for stratum in strata]
    units = {unit for stratum in strata for unit in stratum}
    if len(units) < 2:
        return Mean(fmean(means))
    pairs = list(zip(strata, means, strict=True))
    deviations = []
    for unit in units:
        deviations.append(fsum((stratum[unit] - mean) / len(stratum) for stratum, mean in pairs if unit in stratum))
    variance = len(units) / (len(units) - 1) * fsum(deviation**2 for deviation in deviations)
    return Mean(fmean(means), sqrt(variance) / len(strata), len(units) - 1)


def mean_over_units(by_stratum: UnitMeans) -> Mean:
    strata = list(by_stratum.values())
    distinct_units = {unit for units in strata for unit in units}
    if len(distinct_units) < sum(map(len, strata)):  # some unit is in several strata
        return clustered_mean(strata)
    return stratified_mean([list(units.values()) for units in strata])
