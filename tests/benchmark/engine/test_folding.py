"""The faster copy that methods get if they only call the model."""

import dataclasses

import numpy as np
import pytest
import torch
from torch import nn

from attribution_benchmark._engine.explain import folding
from attribution_benchmark._engine.explain.attributor import Attributor
from attribution_benchmark._engine.explain.folding import folded_copy
from attribution_benchmark._methods.binding import bind, load
from attribution_benchmark._methods.reference import parse
from support import PLUGIN, PROBES, attributor, built, subject, write


@pytest.fixture(autouse=True)
def _small_models_too(monkeypatch):
    monkeypatch.setattr(folding, "FEWEST_WEIGHTS", 0)


def with_statistics(model):
    generator = torch.Generator().manual_seed(0)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.running_mean.normal_(0, 0.2, generator=generator)
            module.running_var.uniform_(0.5, 2, generator=generator)
    return model.eval()


def norms(model):
    return sum(isinstance(module, nn.BatchNorm2d) for module in model.modules())


@pytest.mark.parametrize("name", ["occlusion", "lime", "kernel-shap", "leverage-shap", "rise", "rise-centred", "hsic"])
def test_maps_are_those_of_the_plain_model(name):
    trial, data, model = built(PROBES["image"])
    (reference,), opened = parse(f"{name}[budget=20]"), subject(trial, data, with_statistics(model))
    binding = bind(load(reference), reference)
    folded, plain = (Attributor(dataclasses.replace(binding, black_box=each), opened, 16) for each in (True, False))
    assert binding.black_box and norms(folded.copy) == 0 < norms(plain.copy) == norms(model)
    expected = plain.explain([0, 1]).attributions
    np.testing.assert_allclose(folded.explain([0, 1]).attributions, expected, atol=1e-3 * np.abs(expected).max())


def test_a_users_method_gets_the_plain_module():
    trial, data, model = built(PROBES["image"])
    assert norms(attributor(write("mine.py", PLUGIN), trial, data, model).copy) == norms(model)


def test_a_reference_model_is_not_folded(monkeypatch):
    monkeypatch.undo()
    trial, data, model = built("photos-votes")
    assert norms(attributor("lime", trial, data, model).copy) == norms(model)


def test_a_convolution_whose_output_goes_elsewhere_too_is_not_folded():
    class Branching(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution, self.norm = nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4)

        def forward(self, inputs):
            convolved = self.convolution(inputs)
            return (self.norm(convolved) + convolved).mean((2, 3))

    assert norms(folded_copy(with_statistics(Branching()), torch.ones(1, 3, 4, 4))) == 1
