import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import average_precision_score

from attribution_benchmark._base.errors import MethodError
from attribution_benchmark._engine.explain.attributor import as_array, pooled
from attribution_benchmark._scores.attr_precision_recall import expected_hits
from support import measured

REGION = np.arange(40) < 10  # k is 2


def heat(**values):
    made = np.zeros(40)
    for place, value in values.items():
        made[int(place[1:])] = value
    return made


def test_a_case_worked_on_paper():
    found = measured(heat(_0=5, _1=1, _20=3, _21=1), REGION)
    assert [found.metrics[name] for name in ("attr", "precision", "recall")] == approx([0.6, 0.5, 0.1])
    assert [found.chance[name] for name in ("attr", "precision", "recall")] == approx([0.25, 0.25, 0.05])
    # At 20%, k is 8: two hits among the four above zero, and four places for 36 zeros of which 8 are inside.
    assert found.metrics["precision@20%"] == approx((2 + 4 * 8 / 36) / 8)


def test_ties_at_the_cut_count_by_their_expectation():
    assert measured(heat(_30=9, _0=1, _20=1, _21=1), REGION).metrics["precision"] == approx(1 / 3 / 2, abs=1e-6)


def test_a_zero_map_scores_chance_and_is_degenerate():
    found = measured(np.zeros(40), REGION)
    assert found.degenerate and found.metrics == found.chance
    assert not measured(np.ones(40), REGION).degenerate


def test_k_is_rounded_up_and_capped_at_the_region():
    assert measured(np.arange(41.0)[::-1], np.arange(41) < 10).metrics["recall"] == approx(3 / 10)
    single = np.arange(100) == 7
    assert measured(single * 1.0, single).metrics["precision"] == 1


def test_contrast_uses_the_smaller_region():
    found = measured(heat(_39=5, _0=4), REGION, np.arange(40) == 39, twin=True)
    assert found.metrics["contrast"] == -1
    assert found.metrics["attr_noncorrelating"] == approx(5 / 9)


def test_a_selection_is_scored_on_what_it_holds():
    found = measured(heat(_0=1, _1=1, _2=1, _20=1), REGION, selection=True).metrics
    assert [found[name] for name in ("precision", "recall", "selected", "any_hit")] == approx([0.75, 0.3, 0.1, 1])
    assert (found["best_precision"], found["best_recall"]) == approx((1, 0.4))
    empty = measured(np.zeros(40), REGION, selection=True)
    assert empty.degenerate and empty.metrics["precision"] == 0.25 and empty.metrics["any_hit"] == 0


@given(st.integers(0, 10**6), st.integers(1, 60))
def test_hits_depend_on_neither_position_nor_monotone_rescaling(seed, k):
    rng = np.random.default_rng(seed)
    weights, region, order = rng.integers(0, 4, 60).astype(float), rng.random(60) < 0.4, rng.permutation(60)
    assert expected_hits(weights[order] ** 4, region[order], k) == approx(expected_hits(weights, region, k))
    assert expected_hits(weights, region, k) + expected_hits(weights, ~region, k) == approx(k)


def test_attr_and_precision_agree_with_quantus():
    quantus = pytest.importorskip("quantus", exc_type=ImportError)  # its OpenCV needs libGL
    rng = np.random.default_rng(0)
    maps, regions = rng.random((3, 1, 20, 20)), rng.random((3, 1, 20, 20)) < 0.3
    batch = {"model": None, "x_batch": maps, "y_batch": np.zeros(3, int), "a_batch": maps, "s_batch": regions * 1.0}
    ours = [measured(each, region).metrics for each, region in zip(maps, regions, strict=True)]
    plain = {"normalise": False, "disable_warnings": True}
    assert [each["attr"] for each in ours] == approx(quantus.RelevanceMassAccuracy(**plain)(**batch), abs=1e-6)
    assert [each["precision"] for each in ours] == approx(quantus.TopKIntersection(k=20, **plain)(**batch), abs=1e-6)


@pytest.mark.parametrize("shape", [(2, 3, 4, 4), (2, 1, 4, 4), (2, 4, 4)])
def test_absolute_values_are_taken_before_pooling(shape):
    returned = -torch.ones(shape, dtype=torch.bfloat16)
    returned[:, 0] = 1
    assert (pooled(as_array(returned, (2, 3, 4, 4), 1), 1) == (3 if shape[1] == 3 else 1)).all()


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (None, "NoneType"),
        (torch.ones(4, 4), "shape"),
        (torch.full((2, 4, 4), torch.inf), "non-finite"),
        (np.ones((2, 4, 4)) * 1j, "complex"),
    ],
)
def test_what_is_no_map_fails(returned, cause):
    with pytest.raises(MethodError, match=cause):
        as_array(returned, (2, 3, 4, 4), 1)


@given(st.integers(0, 10**6))
def test_average_precision_and_pointing_are_the_means_over_every_way_to_break_ties(seed):
    rng = np.random.default_rng(seed)
    values, region = rng.integers(1, 4, 5) * 1.0, np.append(rng.random(4) < 0.5, True)
    untied = [values + np.array(nudges) / 10 for nudges in itertools.permutations(range(5))]
    ranked = np.array([region[np.argsort(-each)] for each in untied])
    precisions = (ranked.cumsum(1) / np.arange(1, 6) * ranked).sum(1) / region.sum()
    found = measured(values, region).metrics
    assert (found["average_precision"], found["pointing"]) == approx((precisions.mean(), ranked[:, 0].mean()), abs=1e-6)
    assert measured(untied[0], region).metrics["average_precision"] == approx(
        average_precision_score(region, untied[0]), abs=1e-6
    )


def test_the_chance_of_average_precision_is_above_the_regions_share():
    chance = measured(np.array([2.0, 1]), np.array([True, False])).chance
    assert (chance["average_precision"], chance["pointing"]) == (0.75, 0.5)
