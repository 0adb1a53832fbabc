"""What several methods share."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from attribution_benchmark import Context


def one_at_a_time(inputs: Tensor, target: Tensor, context: Context) -> Iterator[tuple[Tensor, int]]:
    """Each input as a batch of one, with its class, and with torch's generator set from its own seed."""
    for position, seed in enumerate(context.seeds):
        torch.manual_seed(seed)
        yield inputs[position : position + 1], int(target[position])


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
