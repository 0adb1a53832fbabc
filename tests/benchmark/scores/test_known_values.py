"""The functions that every published figure passes through, on values worked out by hand."""

import math
from types import SimpleNamespace

from pytest import approx
from scipy import stats

from attribution_benchmark._contracts.planted import _agreed_inputs
from attribution_benchmark._scores.comparison import difference
from attribution_benchmark._scores.summary import summarise
from attribution_benchmark._store.records import TrialResult, TrialScores
from attribution_benchmark._store.samples import SampleScore

T1, T2, T3 = 12.706205, 4.302653, 3.182446
"""Student's t at 97.5%, for 1 to 3 degrees of freedom."""


def certification(labels=(), predictions=()):
    return SimpleNamespace(labels=labels, predictions=predictions)


def test_a_lone_models_inputs_are_taken_class_by_class_with_its_mistakes():
    model = certification(labels=(0, 0, 0, 1, 2, 1), predictions=(1, 0, 0, 0, 2, 1))
    assert _agreed_inputs([model]) == [4, 3, 0, 5, 1, 2]


def test_twins_keep_only_inputs_on_which_they_agree():
    first = certification(labels=(0, 1, 1, 0, 1), predictions=(0, 1, 1, 1, 1))
    second = certification(labels=(1, 1, 1, 0, 1), predictions=(0, 0, 1, 1, 1))
    assert _agreed_inputs([first, second]) == [2, 3, 4]


def trial(manipulation, unit, values, *, name=None, counted=True, weights="w"):
    samples = tuple(
        SampleScore(
            index=at,
            label=at % 2,
            predicted=0,
            edited=at % 2 == 1,
            degenerate=not value,
            metrics={"attr": value},
            chance={"attr": 0.1 * len(values)},
        )
        for at, value in enumerate(values)
    )
    scores = TrialScores(samples=samples, seconds=0, fit_seconds=0, model_calls=0, device="")
    return TrialResult.model_construct(
        name=name or unit, manipulation=manipulation, unit=unit, counted=counted, weights=weights, scores=scores
    )


def test_a_summary_weighs_manipulations_alike_and_leaves_out_what_does_not_count():
    trials = [
        trial("blur", "a", [0.4, 0.5]),
        trial("blur", "b", [0.5, 0.6]),
        trial("hue", "c", [0.0, 0.6, 0.6, 0.6]),
        trial("hue", "d", [0.5, 0.6, 0.5, 0.6]),
        trial("hue", "e", [1, 1], counted=False),
    ]
    found = summarise(trials, "attr")
    # Both have the trial means 0.45 and 0.55: a variance of 0.005, over 2 trials, with 2 degrees of freedom in all.
    half = T2 * math.sqrt(2 * 0.005 / 2) / 2
    assert dict(found.metrics["attr"]) == approx({"mean": 0.5, "low": 0.5 - half, "high": 0.5 + half, "chance": 0.3})
    assert (found.samples, found.degenerate, found.interval_over) == (12, 1, "trials")
    assert (found.present["attr"].mean, found.absent["attr"].mean) == approx((0.575, 0.425))
    assert (found.by_manipulation["blur"]["attr"].low, found.by_manipulation["blur"]["attr"].high) == (0, 1)


def test_twins_are_one_observation_of_each_input():
    twins = [
        trial("bold", "pair", values, name=name) for name, values in (("a", [0.2, 0.4, 0.6]), ("b", [0.6, 0.6, 0.6]))
    ]
    found = summarise(twins, "attr")
    assert found.interval_over == "samples"
    assert (found.metrics["attr"].mean, found.metrics["attr"].high) == approx((0.5, 0.5 + T2 * 0.1 / math.sqrt(3)))


def test_a_difference_is_paired_only_on_the_same_models():
    def result(first, second, weights="w"):
        return SimpleNamespace(trials=[trial("hue", "a", first, weights=weights), trial("hue", "b", second)])

    ours, theirs = result([0.3, 0.5], [0.7, 0.9]), ([0.2, 0.4], [0.6, 0.76])
    paired = difference(ours, result(*theirs), "attr")  # the trials differ by 0.10 and 0.12
    assert (paired.paired, paired.mean, paired.half_width) == (True, approx(0.11), approx(T1 * 0.01))
    unpaired = difference(ours, result(*theirs, weights="x"), "attr")
    welch = stats.ttest_ind([0.4, 0.8], [0.3, 0.68], equal_var=False)
    assert (unpaired.paired, unpaired.p_value) == (False, approx(welch.pvalue))
    assert unpaired.mean + unpaired.half_width == approx(welch.confidence_interval().high)
    within = difference(
        ours, result(*theirs), "attr", manipulation="hue"
    )  # the inputs differ by 0.1, 0.1, 0.1 and 0.14
    assert within.half_width == approx(T3 * 0.02 / 2) and within.is_positive and not paired.is_positive
