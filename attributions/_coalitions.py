"""Running a model on an input with some of its parts switched off, in batches that are made on the device."""

import torch
from torch import Tensor, nn

from ._common import in_quick_layout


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
