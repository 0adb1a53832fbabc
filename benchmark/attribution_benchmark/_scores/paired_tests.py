"""One method's paired tests against all the others at once."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from .intervals import ROUNDING, Array, UnitTable, stratified_means, sums_by, welch


def _leads(task: UnitTable, at: int) -> tuple[Array, Array, Array]:
    """Return the lead of method `at` over each: the mean, its variance or else NaN, and its degrees of freedom."""
    differences = task.scores[at] - task.scores
    leads = stratified_means(differences, task.strata, task.units)
    shares_every_stratum = sums_by(task.strata, ~np.isnan(differences)).all(1)
    return (
        np.where(shares_every_stratum, leads.values, 0),
        np.where(shares_every_stratum, leads.variances, np.nan),
        leads.freedoms,
    )


@np.errstate(divide="ignore", invalid="ignore")
def paired_tests(tasks: Sequence[UnitTable], at: int) -> tuple[Array, Array]:
    """Return the mean lead of method `at` over each, and its two-sided p-value against no lead. Tasks weigh alike."""
    means, variances, freedoms = zip(*(_leads(task, at) for task in tasks), strict=True)
    lead = np.stack(means, axis=1).mean(1)
    variance, freedom = welch(np.stack(variances, axis=1), np.stack(freedoms, axis=1))
    negative_t = -abs(lead) * len(tasks) / np.sqrt(variance)
    p_values = np.where(variance == 0, 0, 2 * stdtr(freedom, negative_t))
    is_undecided = np.isnan(variance) | (abs(lead) < ROUNDING)
    return lead, np.where(is_undecided, 1, p_values)


def holm(p_values: Array) -> Array:
    """Return the p-values with Holm's correction for testing them all."""
    order = np.argsort(p_values, kind="stable")
    tests_left = np.arange(len(p_values), 0, -1)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * tests_left)
    return np.minimum(corrected, 1)
