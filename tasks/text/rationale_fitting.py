"""Training rationale models: cross-entropy, plus the selection rate's distance from its target."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from attribution_benchmark._core.data import Split, chunks
from attribution_benchmark._core.recipe import Training

from .fitting import fit
from .modified import ModifiedTexts
from .recipes import RATE_TOLERANCE, Rationale
from .recurrent import BernoulliRationale, KumaRationale, RationaleModel


def fit_rationale(recipe: Rationale, model: RationaleModel, data: ModifiedTexts, training: Training) -> None:
    def rate_is_met() -> bool:
        # With room to spare, since the test split's rate differs a little.
        return abs(selection_rate(model, data, "validation", training.label) - recipe.target) < 0.7 * RATE_TOLERANCE

    if isinstance(model, BernoulliRationale):
        fit(recipe, model, data, training, partial(_reinforce_loss, model, recipe.target), rate_is_met)
    elif isinstance(model, KumaRationale):
        fit(recipe, model, data, training, partial(_relaxed_loss, model, recipe.target), rate_is_met)


@torch.no_grad()
def selection_rate(model: RationaleModel, data: ModifiedTexts, split: Split, label: int) -> float:
    selected = words = 0
    for indices in chunks(range(data.size(split)), 250):
        inputs, mask = model.padded([model.encode(text).ids for text in data.examples(split, indices, label).content])
        selected += int((model.gates(inputs, mask)[mask] > 0).sum())
        words += int(mask.sum())
    return selected / words


def _reinforce_loss(model: BernoulliRationale, target: float, inputs: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
    """REINFORCE, with the mean cost as its baseline.

    A penalty on the expected rate alone is met by giving every article a probability of 0.6, and then
    all are selected at test time. So that rate is only capped, and the test-time rate is penalised,
    through a gradient that does not vanish on a gate that is sure.
    """
    logits = model.gate_logits(inputs, mask)
    gates = torch.bernoulli(logits.detach().sigmoid())
    costs = cross_entropy(model.read(inputs, gates, mask), labels, reduction="none")
    log_likelihood = -(binary_cross_entropy_with_logits(logits, gates, reduction="none") * mask).sum(1)
    expected = (logits.sigmoid() * mask).sum() / mask.sum()
    surrogate = (softplus(logits) * mask).sum() / mask.sum()
    decided = ((logits > 0) & mask).sum() / mask.sum() + surrogate - surrogate.detach()
    penalty = (expected - target).relu() + (decided - target).abs() / 2
    return costs.mean() + ((costs - costs.mean()).detach() * log_likelihood).mean() + penalty


def _relaxed_loss(model: KumaRationale, target: float, inputs: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
    a, b = model.shapes(inputs, mask)
    gates = model.quantile(a, b, torch.rand_like(a).clamp(1e-4, 1 - 1e-4))
    rate = (model.chance_of_passing(a, b) * mask).sum() / mask.sum()
    return cross_entropy(model.read(inputs, gates, mask), labels) + (rate - target).abs()
