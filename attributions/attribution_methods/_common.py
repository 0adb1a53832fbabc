"""What several methods share: their size, batches of points, and maps from tokens."""

from collections.abc import Callable, Iterator
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from attribution_benchmark import Context


def in_quick_layout(model: nn.Module, batch: Tensor) -> Tensor:
    """Return the batch as channels-last if the model accepts that, since convolutions are faster on it."""
    if getattr(model, "accepts_channels_last", False):
        return batch.contiguous(memory_format=torch.channels_last)
    return batch


def quickly(model: nn.Module) -> Callable[[Tensor], Tensor]:
    return lambda batch: model(in_quick_layout(model, batch))


def require_positive(**parameters: float) -> None:
    for name, value in parameters.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")


def affordable(budget: int, each: float = 1, *, fixed: float = 0) -> int:
    """Return how many samples fit in a budget, if each takes `each` forward passes and `fixed` more are needed once."""
    count = int((budget - fixed) / each + 1e-9)
    if count < 1:
        raise ValueError(f"it needs a budget of at least {ceil(fixed + each)} forward passes here, and has {budget}")
    return count


def in_batches(inputs: int, samples: int, batch_size: int) -> Iterator[tuple[slice, slice]]:
    """Yield which inputs, and which of their samples, go through the model together."""
    together = max(batch_size // samples, 1)
    for first in range(0, inputs, together):
        for start in range(0, samples, batch_size):
            yield slice(first, first + together), slice(start, min(start + batch_size, samples))


def gradients_at(model: nn.Module, points: Tensor, target: Tensor) -> Tensor:
    """Return the target logit's gradients at `points`, (inputs, samples, ...). `target` has a class for each input."""
    batch = points.detach().flatten(0, 1).requires_grad_()
    classes = target[:, None].expand(points.shape[:2]).reshape(-1, 1)
    logits = quickly(model)(batch)
    (gradients,) = torch.autograd.grad(logits.gather(1, classes).sum(), batch)
    return gradients.unflatten(0, points.shape[:2])


def spread_over(numbers: Tensor, points: Tensor) -> Tensor:
    """Append axes to `numbers`, so that each scales the whole of its input or its point."""
    return numbers.reshape(*numbers.shape, *[1] * (points.ndim - numbers.ndim))


def read_out(by_query: Tensor, context: Context) -> Tensor:
    """Return the row of (B, queries, T) that the output is read from, or their mean if the model pools its tokens."""
    return by_query.mean(1) if context.readout is None else by_query[:, context.readout]


def on_the_input(by_token: Tensor, inputs: Tensor, context: Context) -> Tensor:
    """Turn values by token into a map.

    A text's tokens stay as they are. An image's patches are enlarged, and its other tokens are dropped.
    """
    if context.grid is None:
        return by_token
    rows, columns = context.grid
    after_prefix = by_token[:, None, context.prefix_tokens :]
    patches = after_prefix[..., : rows * columns].unflatten(2, context.grid)
    return interpolate(patches, inputs.shape[2:], mode="bilinear")
