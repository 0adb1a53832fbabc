"""Giving each use of a ReLU a module of its own. DeepLift and guided backpropagation go wrong on one used twice."""

import copy
from collections import Counter
from contextlib import ExitStack

import torch
from torch import Tensor, nn


class InTurn(nn.ModuleList):
    """Each call goes to the next of its members."""

    _calls = 0

    def forward(self, inputs: Tensor) -> Tensor:
        member, self._calls = self[self._calls], (self._calls + 1) % len(self)
        return member(inputs)


@torch.no_grad()
def separate_uses(model: nn.Module, inputs: Tensor) -> None:
    """Replace each ReLU or max pooling that is used several times with a copy for each use.

    The logits stay as they are, since these modules hold no weights.
    """
    uses: Counter[nn.Module] = Counter()
    with ExitStack() as hooks:
        for module in model.modules():
            if type(module) in (nn.ReLU, nn.MaxPool2d):
                hooks.enter_context(module.register_forward_pre_hook(lambda used, given: uses.update([used])))
        model(inputs)
    in_turn = {}
    for module, count in uses.items():
        if count > 1:
            in_turn[module] = InTurn(copy.deepcopy(module) for _ in range(count))
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if module in in_turn:
            model.set_submodule(name, in_turn[module])
