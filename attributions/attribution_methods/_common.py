"""What several methods share: batches of points or of coalitions, made on the device, and maps from tokens."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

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


@torch.no_grad()
def logits_with(model: nn.Module, single: Tensor, off: Tensor, parts: Tensor, kept: Tensor, batch_size: int) -> Tensor:
    """`kept` has a row of 0s and 1s for each version, and a column for each part. The result is on the host."""
    single, off = in_quick_layout(model, single), in_quick_layout(model, off)
    # Gathering in the order of the input's memory gives a batch that needs no further copy.
    order = sorted(range(1, single.ndim), key=single.stride, reverse=True)
    owners = parts.expand_as(single).permute(0, *order)
    restore = [0, *(order.index(axis) + 1 for axis in range(1, single.ndim))]
    shape, owners = owners.shape[1:], owners.reshape(1, -1)
    logits = []
    for some in kept.to(single).split(batch_size):
        shares = some.gather(1, owners.expand(len(some), -1)).unflatten(1, shape).permute(restore)
        logits.append(model(torch.lerp(off, single, shares, out=shares)))
    return torch.cat(logits).cpu()


def read_out(by_query: Tensor, context: Context) -> Tensor:
    """Of (B, queries, T), the row that the output is read from. A model that pools its tokens reads their mean."""
    return by_query.mean(1) if context.readout is None else by_query[:, context.readout]


def on_the_input(by_token: Tensor, inputs: Tensor, context: Context) -> Tensor:
    """A text's tokens stay as they are. An image's patches are enlarged, and its other tokens are dropped."""
    if context.grid is None:
        return by_token
    rows, columns = context.grid
    patches = by_token[:, None, context.prefix_tokens :][..., : rows * columns].unflatten(2, context.grid)
    return interpolate(patches, inputs.shape[2:], mode="bilinear")
