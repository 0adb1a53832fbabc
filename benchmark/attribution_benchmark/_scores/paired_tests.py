"""One method's paired tests against all the others at once: the estimates of `intervals.py`, as arrays."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from .intervals import Array, UnitMeans, welch

_ROUNDING = 1e-9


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
        self._scores = np.array(rows)
        # One-hot matrices, from the columns to their strata and to their units. A product with one sums by group.
        stratum_names, unit_names = zip(*cells, strict=True)
        self._strata = np.equal.outer(stratum_names, np.unique(stratum_names)) * 1.0
        self._units = np.equal.outer(unit_names, np.unique(unit_names)) * 1.0

    def leads(self, at: int) -> tuple[Array, Array, Array]:
        """Return the lead of method `at` over each: the mean, its variance or else NaN, and its degrees of freedom."""
        differences = self._scores[at] - self._scores
        shared = ~np.isnan(differences) * 1.0
        sizes = shared @ self._strata
        count = self._strata.shape[1]
        means = np.nan_to_num(differences) @ self._strata / sizes
        deviations = np.nan_to_num(differences - means @ self._strata.T)

        # As in `stratified_mean`.
        variances = np.where(sizes > 1, deviations**2 @ self._strata / (sizes - 1), 0)
        spread = (sizes > 1).sum(1, keepdims=True)
        terms = variances * (1 / sizes + (count - spread) / spread)
        stratified, freedom = welch(terms, np.maximum(sizes - 1, 1))

        # As in `clustered_mean`.
        units = (shared @ self._units > 0).sum(1)
        unit_deviations = (deviations / (sizes @ self._strata.T)) @ self._units
        clustered = units / (units - 1) * (unit_deviations**2).sum(1)
        clustered = np.where(units > 1, clustered, np.nan)

        is_clustered = units < shared.sum(1)
        is_known = sizes.all(1)
        variance = np.where(is_clustered, clustered, stratified) / count**2
        return (
            np.where(is_known, means.mean(1), 0),
            np.where(is_known, variance, np.nan),
            np.where(is_clustered, units - 1, freedom),
        )


@np.errstate(divide="ignore", invalid="ignore")
def paired_tests(tasks: Sequence[UnitTable], at: int) -> tuple[Array, Array]:
    """Return the mean lead of method `at` over each, and its two-sided p-value against no lead. Tasks weigh alike."""
    means, variances, freedoms = zip(*(task.leads(at) for task in tasks), strict=True)
    lead = np.stack(means, axis=1).mean(1)
    variance, freedom = welch(np.stack(variances, axis=1), np.stack(freedoms, axis=1))
    negative_t = -abs(lead) * len(tasks) / np.sqrt(variance)
    p_values = np.where(variance == 0, 0, 2 * stdtr(freedom, negative_t))
    is_undecided = np.isnan(variance) | (abs(lead) < _ROUNDING)
    return lead, np.where(is_undecided, 1, p_values)
