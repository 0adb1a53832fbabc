"""A trunk with several heads, and taking one head from it."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError

from .rules import HEADS


class Heads(nn.ModuleList):
    """Its members read the same features, and their logits are joined."""

    def forward(self, *features: Tensor | None) -> Tensor:
        return torch.cat([head(*features) for head in self], dim=1)


def with_one_head(trunk: nn.Module, head: int) -> nn.Module:
    """A model of the same class, which holds nothing of the other heads.

    A language model does this itself. Any other network without `Heads` must end in a linear layer with two
    outputs for each head. That is cut down.
    """
    model: Any = copy.deepcopy(trunk)
    if hasattr(model, "keep_answers"):
        model.keep_answers(2 * head, 2)
        return model
    modules = dict(model.named_modules())
    if name := next((name for name, module in modules.items() if isinstance(module, Heads)), None):
        model.set_submodule(name, modules[name][head])
        return model
    last = [each for each in modules.values() if isinstance(each, nn.Linear) and each.out_features == 2 * len(HEADS)]
    if not last:
        raise BenchmarkError("For votes, a model must end in a torch.nn.Linear layer with one output a class.")
    rows, layer = slice(2 * head, 2 * head + 2), last[-1]
    layer.out_features, layer.weight = 2, nn.Parameter(layer.weight.detach()[rows].clone())
    if layer.bias is not None:
        layer.bias = nn.Parameter(layer.bias.detach()[rows].clone())
    return model
