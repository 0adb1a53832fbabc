"""Deletion and insertion."""

import numpy as np
import pytest
import torch
from pytest import approx

import attribution_benchmark as benchmark
from attribution_benchmark._engine.score.curves import STEPS, areas
from support import TABLE, built, command, subject


def ours(opened, signed):
    shown = opened.present([0])
    return areas(opened, shown, opened.context(opened.model, shown.examples, shown.seeds, 16).baseline, signed)


def test_both_areas_are_those_of_quantus_pixel_flipping():
    """Its curve lacks the first point. Restoring the highest first is removing the lowest first, read backwards."""
    quantus = pytest.importorskip("quantus", exc_type=ImportError)
    trial = benchmark.load_trial("photos-votes", samples=1, progress=False)
    (batch,), signed = trial.batches(), np.random.default_rng(0).standard_normal((64, 64))
    signed += 2 * batch.regions[0]
    flipping = quantus.PixelFlipping(
        features_in_step=batch.inputs.numel() // STEPS, perturb_baseline=0.0, normalise=False, disable_warnings=True
    )
    # It wants a step that divides one channel, so the channels lie side by side.
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Unflatten(1, (3, 64, 64)), trial.model).eval()
    inputs, whole = batch.inputs.reshape(1, 1, 192, 64), trial.model(batch.inputs).softmax(1)[0, batch.target].item()
    theirs = []
    for order in (signed, -signed):
        given = inputs.numpy(), batch.target.numpy(), np.tile(order, (1, 1, 3, 1))
        (curve,) = flipping(model, *given, channel_first=True, softmax=True, device="cpu")
        theirs.append(np.trapezoid([whole, *curve], dx=1 / STEPS))
    assert ours(trial._opened, signed) == approx(theirs, abs=1e-5) and theirs[0] < theirs[1] - 0.05


def test_on_a_linear_model_the_areas_are_those_worked_on_paper():
    trial, data, model = built("windmill")
    inputs = trial.recipe.inputs(model, data.examples("test", [0], 0))
    width, model = inputs.shape[1], torch.nn.Linear(inputs.shape[1], 2, bias=False)
    model.weight.data = torch.stack([torch.zeros(width), torch.arange(1.0, width + 1) / inputs[0]])
    shares = torch.arange(width, 0.0, -1)
    restored = torch.cat([torch.zeros(1), shares.cumsum(0)])
    expected = [torch.trapezoid(each.sigmoid(), dx=1 / width).item() for each in (shares.sum() - restored, restored)]
    assert ours(subject(trial, data, model), np.arange(width) * 1.0) == approx(expected, abs=1e-6)


def test_they_are_shown_with_a_chance_level_and_change_neither_rank_nor_cost():
    plain = command("evaluate", "--method", "gradient", *TABLE, "--json").rows["gradient"]
    options = ["--metric", "deletion", "--metric", "insertion"]
    rows = command("evaluate", "--method", "gradient", *TABLE, *options, "--json").rows
    assert [rows["gradient"][key] for key in ("rank", "passes")] == [plain[key] for key in ("rank", "passes")]
    for name in ("deletion", "insertion"):
        assert len({row["metrics"][name]["chance"] for row in rows.values()}) == 1
    assert rows["oracle"]["metrics"]["deletion"]["mean"] < rows["oracle"]["metrics"]["insertion"]["mean"]
