"""What several methods share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def in_quick_layout(model: nn.Module, batch: Tensor) -> Tensor:
    """The same values. Convolutions are faster on channels-last batches, which not every model accepts."""
    if getattr(model, "accepts_channels_last", False):
        return batch.contiguous(memory_format=torch.channels_last)
    return batch


def quickly(model: nn.Module) -> Callable[[Tensor], Tensor]:
    return lambda batch: model(in_quick_layout(model, batch))


def require_positive(**parameters: float) -> None:
    for name, value in parameters.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")
