"""What several methods share."""

from collections.abc import Iterator

import torch
from torch import Tensor

from benchmark import Context


def one_at_a_time(inputs: Tensor, target: Tensor, context: Context) -> Iterator[tuple[Tensor, int]]:
    """Each input as a batch of one, with its class, and with torch's generator set from its own seed."""
    for position, seed in enumerate(context.seeds):
        torch.manual_seed(seed)
        yield inputs[position : position + 1], int(target[position])


def require_positive(**parameters: float) -> None:
    for name, value in parameters.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")
