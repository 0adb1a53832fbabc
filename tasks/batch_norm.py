"""Batch-norm statistics that belong to the present weights.

The running averages lag behind training. After few or large steps, a model that has learnt can then be at chance
in eval mode.
"""

from collections.abc import Callable, Sequence

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

_INPUTS = 512


@torch.no_grad()
def refresh_statistics(model: nn.Module, size: int, batch: int, run: Callable[[Sequence[int]], object]) -> None:
    """Average them afresh as `run` passes some of the `size` training inputs through the model, in training mode.

    torch's `update_bn` would leave dropout on, and wipe the layers that a user's model keeps frozen.
    """
    layers = [each for each in model.modules() if isinstance(each, _BatchNorm) and each.training]
    if not (momenta := {each: each.momentum for each in layers if each.track_running_stats}):
        return
    model.eval()
    for layer in momenta:
        layer.train().reset_running_stats()
        layer.momentum = None
    count = min(size, _INPUTS)
    pieces = max(count // batch, 1)  # of one size, since each has the same weight
    for piece in range(pieces):
        run(range(piece, count, pieces))
    for layer, momentum in momenta.items():
        layer.momentum = momentum
    model.train()
