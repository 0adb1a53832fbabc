"""Word scores that ignore the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attribution_benchmark import Context
from attribution_benchmark.protocol import control

if TYPE_CHECKING:
    from torch import Tensor, nn


@control("input")
def position(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Text: the earlier a token, the higher its score."""
    import torch

    return torch.arange(inputs.shape[1], 0, -1).expand(len(inputs), -1)


@control("input")
def frequency(model: nn.Module, inputs: Tensor, target: Tensor, *, context: Context) -> Tensor:
    """Text: how often each token stands in the background."""
    import torch

    # A few coordinates are enough to tell embeddings apart.
    seen = context.background.flatten(0, 1)[:, :8]
    return torch.stack([(torch.cdist(tokens[:, :8], seen, p=1) == 0).sum(1) for tokens in inputs])
