import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from attribution_benchmark._scores.comparison import rank_ranges
from attribution_benchmark._scores.intervals import UnitTable, mean_of, mean_over_units, stratified_means
from attribution_benchmark._scores.paired_tests import paired_tests
from attribution_tasks.causal.metrics import rank_correlation


def stratified_mean(strata):
    numbers = np.repeat(np.arange(len(strata)), [len(stratum) for stratum in strata])
    return stratified_means(np.concatenate(strata)[None], numbers).of_row(0)


def stratified_interval(strata):
    mean = stratified_mean(strata)
    return mean.value, mean.half_width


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


def test_the_mean_of_two_tasks_has_welchs_interval_and_p_value():
    first, second = np.array([0.1, 0.2, 0.4]), np.array([-0.5, 0.9, 0.6, 0.95])
    mean, theirs = (
        mean_of([stratified_mean([first]), stratified_mean([second])]),
        stats.ttest_ind(first, -second, equal_var=False),
    )
    tables = [UnitTable([{"": dict(enumerate(each * scale))} for scale in (1, 0)]) for each in (first, second)]
    p_value = paired_tests(tables, 0)[1][1]
    assert (mean.half_width, p_value) == approx((np.ptp(theirs.confidence_interval()) / 4, theirs.pvalue))


@given(st.integers(0, 9999), st.booleans(), st.sampled_from([0, 0.3]))
def test_tests_as_arrays_are_the_intervals_taken_one_pair_at_a_time(seed, shared, missing):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, rng.integers(1, 4))

    def units(name, size):
        return {
            f"{0 if shared else name}-{at}": rng.normal() for at in range(size) if at == 0 or rng.random() > missing
        }

    methods = [{str(name): units(name, size) for name, size in enumerate(sizes)} for _ in range(4)]
    leads, p_values = paired_tests([UnitTable(methods)], 0)
    for other, lead, p_value in list(zip(methods, leads, p_values, strict=True))[1:]:
        mean = mean_over_units(
            {
                name: {unit: score - other[name][unit] for unit, score in own.items() if unit in other[name]}
                for name, own in methods[0].items()
            }
        )
        expected = 1 if mean.error is None else 2 * stats.t.sf(abs(mean.value) / mean.error, mean.freedom)
        assert (lead, p_value) == approx((mean.value, expected))


def as_scores(draws, shared):
    """From (methods, tasks, strata, units). With `shared` units, as a trunk's heads are, each is in every stratum."""
    return {
        str(label): [
            {
                str(name): {f"{'' if shared else name}-{at}": score for at, score in enumerate(units)}
                for name, units in enumerate(task)
            }
            for task in tasks
        ]
        for label, tasks in enumerate(draws.tolist())
    }


@pytest.mark.parametrize(("tasks", "strata", "units", "shared"), [(1, 1, 6, False), (1, 3, 4, False), (2, 3, 4, True)])
@pytest.mark.parametrize("gap", [1e-6, 0.5])
def test_ranges_hold_the_true_rank_at_least_95_percent_of_the_time(tasks, strata, units, shared, gap):
    """Nearly equal methods are the hardest case. Some are much noisier than others, and some units harder."""
    rng, noise, held = np.random.default_rng(0), np.array([1, 3, 0.3, 1, 0.3, 3]), []
    for _ in range(200):
        draws = rng.normal(-gap * np.arange(6), noise, (tasks, strata, units, 6)) + rng.normal(0, 5, (units, 1))
        ranks = rank_ranges(as_scores(np.moveaxis(draws, -1, 0), shared))
        held += [best <= int(label) + 1 <= worst for label, (best, worst) in ranks.items()]
    assert np.mean(held) >= 0.95


def test_noise_widens_a_range_and_holms_correction_is_applied():
    wiggle = np.array([1, -1, 1, -1, 0, 0])
    steady = np.array([0.9 + 0.01 * wiggle, 0.5 - 0.01 * wiggle, 0.3 + 3 * wiggle])[:, None, None]
    assert rank_ranges(as_scores(steady, False)) == {"0": (1, 2), "1": (2, 3), "2": (1, 3)}
    lead = 1.1 + wiggle  # p is 0.03: enough for one comparison, and too little for the first of two
    assert rank_ranges(as_scores(np.array([lead, 0 * lead])[:, None, None], False))["0"] == (1, 1)
    assert rank_ranges(as_scores(np.array([lead, 0 * lead, 0 * lead])[:, None, None], False))["0"] == (1, 3)
