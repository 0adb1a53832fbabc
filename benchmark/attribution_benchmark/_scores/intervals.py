"""Estimates with their 95% intervals."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf, isnan, sqrt
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Array = NDArray[np.float64]
Codes = NDArray[np.intp]
"""For each column of a table, the number of its group."""
UnitMeans = Mapping[str, Mapping[str, float]]
"""For each stratum, the mean score of each independent unit."""
ROUNDING = 1e-9
"""A difference between scores that is smaller than this is rounding error."""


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

    @property
    def p_value(self) -> float | None:
        """The two-sided p-value of Student's t test against a mean of 0."""
        if self.error is None:
            return None
        if abs(self.value) < ROUNDING:
            return 1.0
        if self.error == 0:
            return 0.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


@np.errstate(divide="ignore", invalid="ignore")
def welch(variances: Array, freedoms: Array) -> tuple[Array, Array]:
    """Add independent variances along the last axis. Return the sum, and its Welch-Satterthwaite degrees of freedom."""
    total = variances.sum(-1)
    shares = variances / total[..., None]
    freedom = 1 / (shares**2 / freedoms).sum(-1)
    return total, np.where(total > 0, freedom, np.inf)


@dataclass(frozen=True)
class Means:
    """A `Mean` for each row of a table. NaN stands for no value, or for no variance."""

    values: Array
    variances: Array
    freedoms: Array

    @property
    def half_widths(self) -> Array:
        return stdtrit(self.freedoms, 0.975) * np.sqrt(self.variances)

    def of_row(self, row: int) -> Mean:
        variance = float(self.variances[row])
        if isnan(variance):
            return Mean(float(self.values[row]))
        return Mean(float(self.values[row]), sqrt(variance), float(self.freedoms[row]))


def sums_by(groups: Codes, table: NDArray[Any]) -> Array:
    """Add up the columns of each group. Unlike a matrix product, this rounds alike on any machine."""
    count = int(groups.max()) + 1
    bins = groups + count * np.arange(len(table))[:, None]
    sums: NDArray[Any] = np.bincount(bins.ravel(), table.ravel(), count * len(table))
    return sums.reshape(len(table), count)


@np.errstate(invalid="ignore")
def means_by(groups: Codes, table: Array) -> Array:
    """Average the columns of each group, leaving out NaN. A group that has no value gets NaN."""
    has_value = ~np.isnan(table)
    return sums_by(groups, np.where(has_value, table, 0)) / sums_by(groups, has_value)


@np.errstate(divide="ignore", invalid="ignore")
def stratified_means(table: Array, strata: Codes, units: Codes | None = None) -> Means:
    """Return, for each row, the mean of its strata's means. Each column is an observation, and NaN is none.

    Degrees of freedom are Welch and Satterthwaite's, since manipulations differ widely in spread. A stratum of one
    borrows the others' mean variance. If all are of one, there is no error.

    `units` says which unit each observation is of. One unit may be in several strata, as a backbone is under each
    rule. Its deviations from its strata's means are then added up before they are squared. Where every unit is in
    every stratum, that is Student's t on the units' own means.
    """
    has_value = ~np.isnan(table)
    sizes = sums_by(strata, has_value)
    means = sums_by(strata, np.where(has_value, table, 0)) / np.maximum(sizes, 1)
    count = (sizes > 0).sum(1)
    deviations = np.where(has_value, table - means[:, strata], 0)

    has_spread = sizes > 1
    with_spread = has_spread.sum(1)
    borrowed = (count - with_spread) / with_spread
    stratum_variances = sums_by(strata, deviations**2) / (sizes - 1)
    terms = np.where(has_spread, stratum_variances * (1 / sizes + borrowed[:, None]), 0)
    variances, freedoms = welch(terms, np.maximum(sizes - 1, 1))
    variances[with_spread == 0] = np.nan

    if units is not None:
        unit_count = (sums_by(units, has_value) > 0).sum(1)
        is_clustered = unit_count < sizes.sum(1)
        if is_clustered.any():
            unit_deviations = sums_by(units, deviations / np.maximum(sizes, 1)[:, strata])
            clustered = unit_count / (unit_count - 1) * (unit_deviations**2).sum(1)
            clustered[unit_count < 2] = np.nan
            variances = np.where(is_clustered, clustered, variances)
            freedoms = np.where(is_clustered, unit_count - 1, freedoms)
    return Means(means.sum(1) / count, variances / count**2, freedoms)


def codes_of(keys: Iterable[Hashable]) -> tuple[Codes, list[Any]]:
    """Number the distinct keys in their order of appearance. Return each key's number, and the distinct keys."""
    numbers: dict[Hashable, int] = {}
    codes = [numbers.setdefault(key, len(numbers)) for key in keys]
    return np.array(codes, dtype=np.intp), list(numbers)


class UnitTable:
    """Several methods' scores on one task, with a column for each unit of each stratum. NaN is no score."""

    def __init__(self, methods: Sequence[UnitMeans]) -> None:
        cells: dict[tuple[str, str], None] = {}  # an ordered set of (stratum, unit)
        for method in methods:
            for stratum, units in method.items():
                for unit in units:
                    cells[stratum, unit] = None
        rows = []
        for method in methods:
            rows.append([method.get(stratum, {}).get(unit, np.nan) for stratum, unit in cells])
        self.scores = np.array(rows)
        self.strata, _ = codes_of(stratum for stratum, _ in cells)
        self.units, _ = codes_of(unit for _, unit in cells)


def mean_over_units(by_stratum: UnitMeans) -> Mean:
    table = UnitTable([by_stratum])
    return stratified_means(table.scores, table.strata, table.units).of_row(0)


def mean_of(parts: Sequence[Mean]) -> Mean:
    """Return the mean of independent means, such as those of several tasks."""
    value = fmean(part.value for part in parts)
    errors = [part.error for part in parts if part.error is not None]
    if len(errors) < len(parts):
        return Mean(value)
    total, freedom = welch(np.square(errors), np.array([part.freedom for part in parts]))
    return Mean(value, sqrt(total) / len(parts), float(freedom))
