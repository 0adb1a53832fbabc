"""Gradients at many points near each input. The work stays on the device, and inputs may share a pass."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from ._common import quickly


def passes(inputs: int, samples: int, batch_size: int) -> Iterator[tuple[slice, slice]]:
    """Which inputs, and which of their samples, go through the model together."""
    together = max(batch_size // samples, 1)
    for first in range(0, inputs, together):
        for start in range(0, samples, batch_size):
            yield slice(first, first + together), slice(start, min(start + batch_size, samples))


def gradients_at(model: nn.Module, points: Tensor, target: Tensor) -> Tensor:
    """`points` is (inputs, samples, ...), and `target` has a class for each input."""
    batch = points.detach().flatten(0, 1).requires_grad_()
    classes = target[:, None].expand(points.shape[:2]).reshape(-1, 1)
    (gradients,) = torch.autograd.grad(quickly(model)(batch).gather(1, classes).sum(), batch)
    return gradients.unflatten(0, points.shape[:2])


def spread_over(numbers: Tensor, points: Tensor) -> Tensor:
    """With axes appended, so that each number scales the whole of its input or its point."""
    return numbers.reshape(*numbers.shape, *[1] * (points.ndim - numbers.ndim))
