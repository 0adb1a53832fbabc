import numpy as np
from pytest import approx
from scipy import stats

from attribution_benchmark._scoring.intervals import rank_correlation, stratified_interval


def test_one_stratum_is_students_t():
    values = [0.2, 0.5, 0.4, 0.9]
    mean, half = stratified_interval([values])
    assert (mean - half, mean + half) == approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_two_strata_are_welchs_t():
    first, second = np.array([0.1, 0.2, 0.4]), np.array([0.5, 0.9, 0.6, 0.95])
    low, high = stats.ttest_ind(first, -second, equal_var=False).confidence_interval()
    assert stratified_interval([first, second]) == approx(((low + high) / 4, (high - low) / 4))


def test_a_lone_trial_widens_the_interval_and_lone_trials_give_none():
    assert stratified_interval([[0.1, 0.3], [0.5]])[1] > stratified_interval([[0.1, 0.3], [0.5, 0.5]])[1]
    assert stratified_interval([[0.1], [0.5]]) == (0.3, None)


def test_coverage_with_two_trials_for_each_of_five_manipulations():
    rng = np.random.default_rng(0)
    draws = rng.normal(np.arange(5)[:, None], np.array([1, 1, 2, 2, 3])[:, None], (1000, 5, 2))
    covered = [abs(mean - 2) <= half for mean, half in map(stratified_interval, draws.tolist())]
    assert 0.93 < np.mean(covered) < 0.99


def test_rank_correlation_is_spearmans_and_a_constant_scores_zero():
    first, second = np.random.default_rng(0).integers(0, 6, (2, 20)).tolist()
    rho, low, high = rank_correlation(first, second)
    assert rho == approx(stats.spearmanr(first, second).statistic) and low < rho < high
    assert rank_correlation([0.1 + 0.2, 0.3, 0.3], [1, 2, 3])[0] == 0
