"""Word scores that ignore the model."""

import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark


@benchmark.method(modalities="text")
def position(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Text: the earlier a token, the higher its score."""
    return torch.arange(inputs.shape[1], 0, -1).expand(len(inputs), -1)


@benchmark.method(modalities="text")
def frequency(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Text: how often each token stands in the background."""
    # A few coordinates are enough to tell embeddings apart.
    seen = context.background.flatten(0, 1)[:, :8]
    return torch.stack([(torch.cdist(tokens[:, :8], seen, p=1) == 0).sum(1) for tokens in inputs])
