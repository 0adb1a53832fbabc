"""One method's paired tests against all the others at once: the estimates of `intervals.py`, as arrays."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from .intervals import Array, UnitMeans, welch

_ROUNDING = 1e-9


class UnitTable:
    """Several methods' scores on one task, with a column for each unit of each stratum. NaN is no score."""

    def __init__(self, methods: Sequence[UnitMeans]) -> None:
        cells = list(dict.fromkeys((name, unit) for each in methods for name, units in each.items() for unit in units))
        self._scores = np.array([[each.get(name, {}).get(unit, np.nan) for name, unit in cells] for each in methods])
        self._strata, self._units = (
            np.equal.outer(names, np.unique(names)) * 1.0 for names in zip(*cells, strict=True)
        )

    def leads(self, at: int) -> tuple[Array, Array, Array]:
        """Of one method over each: the mean, its variance or else NaN, and that one's degrees of freedom."""
        differences = self._scores[at] - self._scores
        shared = ~np.isnan(differences) * 1.0
        sizes, count = shared @ self._strata, self._strata.shape[1]
        means = np.nan_to_num(differences) @ self._strata / sizes
        deviations = np.nan_to_num(differences - means @ self._strata.T)

        variances = np.where(sizes > 1, deviations**2 @ self._strata / (sizes - 1), 0)
        spread = (sizes > 1).sum(1, keepdims=True)
        apart, freedom = welch(variances * (1 / sizes + (count - spread) / spread), np.maximum(sizes - 1, 1))

        units = (shared @ self._units > 0).sum(1)
        together = units / (units - 1) * (((deviations / (sizes @ self._strata.T)) @ self._units) ** 2).sum(1)

        is_clustered, is_known = units < shared.sum(1), sizes.all(1)
        variance = np.where(is_clustered, np.where(units > 1, together, np.nan), apart) / count**2
        return (
            np.where(is_known, means.mean(1), 0),
            np.where(is_known, variance, np.nan),
            np.where(is_clustered, units - 1, freedom),
        )


@np.errstate(divide="ignore", invalid="ignore")
def paired_tests(tasks: Sequence[UnitTable], at: int) -> tuple[Array, Array]:
    """One method's mean lead over each, on tasks that weigh alike; and its two-sided p-value against none."""
    means, variances, freedoms = (
        np.stack(each, axis=1) for each in zip(*(task.leads(at) for task in tasks), strict=True)
    )
    lead, (variance, freedom) = means.mean(1), welch(variances, freedoms)
    p_values = np.where(variance == 0, 0, 2 * stdtr(freedom, -abs(lead) * len(tasks) / np.sqrt(variance)))
    return lead, np.where(np.isnan(variance) | (abs(lead) < _ROUNDING), 1, p_values)
