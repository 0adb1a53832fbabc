"""Counting the inputs that pass through a model, by whichever way they enter it."""

from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn

_PROBE_BATCH = 3


def count_calls(model: nn.Module, single: Tensor) -> list[int]:
    """Give a list that gains each batch's size from now on. `single` is a batch of one input.

    Libraries call the unwrapped model, or its `forward`, so the count is taken inside: at the first layer with
    weights that runs once on the whole batch.
    """
    passed: list[int] = []
    # Outputs are counted, not arguments: Captum's DeepLift passes tuples, and joins them in a hook of its own.
    _first_layer(model, single).register_forward_hook(lambda module, given, output: passed.append(_rows(output)))
    return passed


@torch.no_grad()
def _first_layer(model: nn.Module, single: Tensor) -> nn.Module:
    ran: list[tuple[nn.Module, int]] = []
    hooks = [
        module.register_forward_hook(lambda module, given, output: ran.append((module, _rows(output))))
        for module in model.modules()
        if list(module.parameters(recurse=False))
    ]
    model(torch.cat([single] * _PROBE_BATCH))
    for hook in hooks:
        hook.remove()
    uses = Counter(module for module, _ in ran)
    return next((module for module, rows in ran if rows == _PROBE_BATCH and uses[module] == 1), model)


def _rows(output: Any) -> int:
    first = output[0] if isinstance(output, tuple) else output
    return len(first) if isinstance(first, Tensor) and first.ndim else 0
