"""A backbone with six heads: training it, and taking one head from it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, ClassVar, Literal

import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from attribution_benchmark import BenchmarkError, Context
from attribution_benchmark.data import Examples
from attribution_benchmark.models import Cost, Recipe, Training, copy_model

from ..shared.training import refresh_statistics, suits_bfloat16
from .data import VotesDataset
from .rules import HEADS, States
from .specs import VotesData


class Heads(nn.ModuleList):
    """Its members read the same features, and their logits are joined."""

    def forward(self, *features: Tensor | None) -> Tensor:
        return torch.cat([head(*features) for head in self], dim=1)


def with_one_head(trunk: nn.Module, head: int) -> nn.Module:
    """Return a model of the same class, which holds nothing of the other heads.

    A language model does this itself. Any other network without `Heads` must end in a linear layer with two
    outputs for each head. That is cut down.
    """
    for name, heads in trunk.named_modules():
        if isinstance(heads, Heads):
            trunk.set_submodule(name, heads[head])  # for a moment, so that the other heads are not copied
            try:
                return copy_model(trunk)
            finally:
                trunk.set_submodule(name, heads)
    model: Any = copy_model(trunk)
    if hasattr(model, "keep_answers"):
        model.keep_answers(2 * head, 2)
        return model

    linear_layers = [module for module in model.modules() if isinstance(module, nn.Linear)]
    output_layers = [layer for layer in linear_layers if layer.out_features == 2 * len(HEADS)]
    if not output_layers:
        raise BenchmarkError("For votes, a model must end in a torch.nn.Linear layer with one output per class.")
    layer = output_layers[-1]
    rows = slice(2 * head, 2 * head + 2)
    layer.out_features = 2
    layer.weight = nn.Parameter(layer.weight.detach()[rows].clone())
    if layer.bias is not None:
        layer.bias = nn.Parameter(layer.bias.detach()[rows].clone())
    return model


Logits = Callable[[nn.Module, Examples], Tensor]
_GRADIENT_NORM = 5


def fit(
    trunk: nn.Module,
    logits: Logits,
    data: VotesDataset,
    training: Training,
    *,
    steps: int,
    batch: int,
    rate: float,
    bfloat16: bool,
) -> None:
    device = next(trunk.parameters()).device
    autocast = bfloat16 and suits_bfloat16(device, large=False)
    _require_separable_heads(trunk.eval(), logits, data)
    if getattr(trunk, "accepts_channels_last", False):
        trunk.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(trunk.train().parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)

    def run(indices: Sequence[int]) -> tuple[Tensor, list[States]]:
        states = [data.states("train", index) for index in indices]
        examples, _ = data.painted("train", indices, states)
        return logits(trunk, examples), states

    for _ in training.resumable(steps, optimiser, schedule):
        with torch.autocast(device.type, torch.bfloat16) if autocast else nullcontext():
            predicted, batch_states = run(torch.randint(2**31, (batch,)).tolist())
        predicted = predicted.float()
        targets = predicted.new_tensor([_target_logits(states) for states in batch_states])
        optimiser.zero_grad()
        smooth_l1_loss(predicted, targets, beta=0.5).backward()
        nn.utils.clip_grad_norm_(trunk.parameters(), _GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        training.advance(1 / steps)
    refresh_statistics(trunk, data.size("train"), batch, run)


def _target_logits(states: States) -> list[float]:
    """Return two logits for each head, whose difference is the head's z."""
    targets = []
    for head in HEADS:
        z = head.z(states)
        targets += [-z / 2, z / 2]
    return targets


@torch.no_grad()
def _require_separable_heads(trunk: nn.Module, logits: Logits, data: VotesDataset) -> None:
    """Refuse a model whose head gives other logits once it is taken from the backbone.

    Certificates are measured on the whole model and methods run on one head, so the two must agree.
    """
    examples = data.examples("validation", [0], 0)
    whole = logits(trunk, examples)
    part = logits(with_one_head(trunk, 1), examples)
    if part.shape != (1, 2) or not torch.allclose(part, whole[:, 2:4], atol=1e-4):
        raise BenchmarkError(
            "For votes, a model's logits must come straight from its last torch.nn.Linear layer. "
            "Take out whatever follows that, such as a normalisation."
        )


_SHARED = "twins share the backbone's attention, so a map of it is the same for both, and scores 0 by construction"
_CEILING = (
    "A map with no negative values can reach only 77.8 on weighted, if it gives nothing to what opposes the class."
)


class Votes(Recipe):
    """One backbone with six heads. A trial's labelling is its head."""

    shared: ClassVar = True

    kind: Literal["votes"] = "votes"
    network: Recipe
    """Builds and feeds the model. Its own training settings are not used."""
    steps: int = Field(ge=10)
    batch: int = Field(default=32, ge=2)
    rate: float = Field(gt=0)

    @property
    def description(self) -> str:
        return self.network.description

    @property
    def provides(self) -> frozenset[str]:
        return self.network.provides

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self.network.remarks, _CEILING)

    @property
    def inapplicable(self) -> Mapping[str, str]:
        if "self-attention" in self.provides:
            return dict.fromkeys(("attention", "attention-rollout"), _SHARED)
        return {}

    @property
    def batch_budget(self) -> int:
        return self.network.batch_budget

    @property
    def most_explained(self) -> int:
        return self.network.most_explained

    def cost(self, data: VotesData) -> Cost:
        return replace(self.network.cost(data), training_passes=self.steps * self.batch)

    def build(self, data: VotesDataset, labelling: int) -> nn.Module:
        return self.network.build(data, labelling)

    def fit(self, model: nn.Module, data: VotesDataset, training: Training) -> None:
        bfloat16 = getattr(self.network, "trains_in_bfloat16", False)
        fit(model, self.logits, data, training, steps=self.steps, batch=self.batch, rate=self.rate, bfloat16=bfloat16)

    def for_labelling(self, trained: nn.Module, labelling: int) -> nn.Module:
        return with_one_head(trained, labelling)

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        return self.network.inputs(model, examples)

    def logits(self, model: nn.Module, examples: Examples) -> Tensor:
        return self.network.logits(model, examples)

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        return self.network.context(model, examples, background)

    def features(self, model: nn.Module, maps: NDArray[Any], examples: Examples) -> Sequence[NDArray[Any]]:
        return self.network.features(model, maps, examples)

    def positions(self, model: nn.Module, maps: Sequence[NDArray[Any]], examples: Examples) -> Sequence[NDArray[Any]]:
        return self.network.positions(model, maps, examples)
