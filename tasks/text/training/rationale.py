"""Training rationale models: cross-entropy, plus the selection rate's distance from its target."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from attribution_benchmark.data import Split
from attribution_benchmark.models import Training, chunks

from ..data.modified import ModifiedTexts
from ..models.recurrent import BernoulliRationale, KumaRationale, RationaleModel
from .loop import Schedule, fit


def fit_rationale(
    schedule: Schedule, model: RationaleModel, data: ModifiedTexts, training: Training, target: float, tolerance: float
) -> None:
    def rate_is_met() -> bool:
        # With room to spare, since the test split's rate differs a little.
        return abs(selection_rate(model, data, "validation", training.labelling) - target) < 0.7 * tolerance

    if isinstance(model, BernoulliRationale):
        fit(schedule, model, data, training, partial(_reinforce_loss, model, target), rate_is_met)
    elif isinstance(model, KumaRationale):
        fit(schedule, model, data, training, partial(_relaxed_loss, model, target), rate_is_met)


@torch.no_grad()
def selection_rate(model: RationaleModel, data: ModifiedTexts, split: Split, labelling: int) -> float:
    selected = words = 0
    for indices in chunks(range(data.size(split)), 250):
        inputs, mask = model.padded(
            [model.encode(text).ids for text in data.examples(split, indices, labelling).content]
        )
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
