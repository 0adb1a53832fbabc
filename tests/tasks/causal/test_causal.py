import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from attribution_benchmark import BenchmarkError
from attribution_benchmark.tasks.causal import circles, impossible_circles, windmill
from attribution_tasks.causal import robustness as dependence
from attribution_tasks.causal.models import batches
from support import built


@given(st.floats(0.2, 2), st.floats(0.2, 2), st.integers(0, 999))
def test_circles_fill_their_ellipses_and_are_separable(r1, r2, seed):
    sample = circles(3000, r1=r1, r2=r2, seed=seed)
    labels = np.stack([sample.a, sample.b], axis=1)
    offsets = (sample.x - (2 * labels - 1) * 2.5) / [r1, r2]
    assert np.hypot(*offsets.T).max() <= 1 + 1e-9 and np.abs(offsets).max(0).min() > 0.6
    assert np.array_equal(sample.x > 0, labels)


def test_impossible_circles_overlap():
    sample = impossible_circles(20_000)
    assert sample.x[sample.a == 1, 0].min() < -0.2 and sample.x[sample.a == 0, 0].max() > 0.2


@given(st.floats(0, 5), st.integers(1, 6), st.integers(0, 999))
def test_windmills_radius_gives_b_and_its_unbent_angle_a(wavelength, arms, seed):
    sample = windmill(1000, wavelength=wavelength, arms=arms, seed=seed)
    radius = np.hypot(*sample.x.T)
    angle = np.arctan2(sample.x[:, 1], sample.x[:, 0]) - np.pi / 6 * np.sin(np.pi * wavelength * radius / 2)
    arm = angle * arms / np.pi
    assert np.array_equal(np.round(arm) % 2, sample.a) and np.abs(arm - np.round(arm)).max() <= 0.45 + 1e-6
    assert np.array_equal(radius < 1, sample.b) and radius.max() <= 2
    assert radius[sample.b == 1].mean() == approx(1 / 3.5, abs=0.04)


@pytest.mark.parametrize("generate", [circles, impossible_circles, windmill])
def test_b_follows_a_except_under_intervention(generate):
    sample = generate(20_000, beta=0.7)
    seen = sample.observational
    assert seen.sum() == 14_000 and np.array_equal(sample.a[seen], sample.b[seen])
    assert abs(np.corrcoef(sample.a[~seen], sample.b[~seen])[0, 1]) < 0.04 and sample.a.mean() == approx(0.5, abs=0.02)
    with pytest.raises(BenchmarkError, match="beta"):
        generate(1, beta=2)


def test_hsic_is_the_direct_computation_in_any_blocks(monkeypatch):
    torch.manual_seed(0)
    x = torch.randn(101, 3).double()
    y = x[:, :2] ** 2 + torch.randn(101, 2)
    centre = torch.eye(101).double() - 1 / 101
    k, m = (centre @ torch.exp(-(torch.cdist(z, z) ** 2) / (2 * torch.pdist(z).median() ** 2)) @ centre for z in (x, y))
    whole = dependence.dependence(x, y)
    assert whole[0] == approx(float((k @ m).trace() / ((k @ k).trace() * (m @ m).trace()).sqrt()))
    monkeypatch.setattr(dependence, "_BLOCK_ENTRIES", 700)
    assert dependence.dependence(x, y) == approx(whole)


def test_rois_is_near_one_only_for_independent_features():
    torch.manual_seed(0)
    x, other = torch.randn(2, 400, 6)
    assert dependence.dependence(x, other)[1] == approx(1, abs=0.25)
    assert dependence.dependence(x, x + other)[1] > 10
    assert dependence.dependence(x, torch.zeros(400, 2)) == (0, 1)


def test_only_resampling_keeps_the_two_kinds_apart():
    observational = np.arange(100) < 70
    for resampled, shares in ((True, {0, 1}), (False, set())):
        drawn = batches(observational, np.random.default_rng(0), 20, 128, resampled)
        assert {observational[batch].mean() for batch in drawn} & {0, 1} == shares


@pytest.mark.parametrize("task", ["circles", "windmill"])
def test_changing_a_changes_only_the_region(task):
    _, data, _ = built(task)
    first, second = (data.examples("test", range(200), 0, swapped=swapped) for swapped in (False, True))
    assert np.array_equal(np.abs(first.content - second.content) > 1e-4, first.regions)
    assert first.content.std(0) == approx(1, abs=0.2)


def test_the_polar_layer_restores_the_windmill_turned():
    trial, data, model = built("windmill")
    restored = model.first(trial.recipe.inputs(model, data.examples("test", range(50), 0)))[:, :2].numpy()
    turns = (restored @ [1, 1j]) / (data.rows("test").sample.x[:50] @ [1, 1j])
    assert turns == approx(np.full(50, turns[0]), abs=1e-3) and abs(turns[0]) == approx(1, abs=1e-3)


def test_shortcut_inputs_do_not_tell_of_beta():
    for split in ("validation", "test"):
        first, last = (built("windmill-shortcut", at)[1].examples(split, range(100), 0).content for at in (0, -1))
        assert np.array_equal(first, last)
