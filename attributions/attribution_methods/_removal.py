"""What the methods that remove features share: the parts of an input, and the model's output without some of them.

Their own algebra is in NumPy, so that they spend a budget on the model alone.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from attribution_benchmark import Context

from ._common import affordable, in_quick_layout, require_positive

Array = NDArray[Any]


def parts_of(single: Tensor, context: Context, cells: int | None) -> Tensor:
    """The modality's own parts, or else a grid with so many `cells` along each axis."""
    if cells is None:
        return context.modality.parts(single, context)
    require_positive(cells=cells)
    parts = torch.zeros([1] * single.ndim, dtype=torch.long, device=single.device)
    for axis, size in enumerate(single.shape):
        if axis not in (0, context.modality.channel_axis):
            along = torch.arange(size, device=single.device) * min(cells, size) // size
            parts = parts * min(cells, size) + along.reshape(-1, *[1] * (single.ndim - axis - 1))
    return parts


@torch.no_grad()
def logits_with(model: nn.Module, single: Tensor, off: Tensor, parts: Tensor, kept: Array, batch_size: int) -> Tensor:
    """`kept` has a row of 0s and 1s for each version, and a column for each part.

    The result is on the host and in double precision, where a softmax of it is not flat.
    """
    single, off = in_quick_layout(model, single), in_quick_layout(model, off)
    # Gathering in the order of the input's memory gives a batch that needs no further copy.
    order = sorted(range(1, single.ndim), key=single.stride, reverse=True)
    owners = parts.expand_as(single).permute(0, *order)
    restore = [0, *(order.index(axis) + 1 for axis in range(1, single.ndim))]
    shape, owners = owners.shape[1:], owners.reshape(1, -1)
    logits = []
    for some in torch.from_numpy(kept).to(single).split(batch_size):
        shares = some.gather(1, owners.expand(len(some), -1)).unflatten(1, shape).permute(restore)
        logits.append(model(torch.lerp(off, single, shares, out=shares)))
    return torch.cat(logits).cpu().double()


def rows_within(budget: int | None, background: int) -> int:
    """So that a small budget still has several coalitions."""
    return background if budget is None else min(background, budget // 8)


class Game:
    """The class's logit as a function of which parts of one input are kept.

    On a table, the others are taken from each of the first `background` rows in turn, and the logits are averaged.
    Elsewhere, and if that is 0, they are taken from the baseline.
    """

    def __init__(
        self, model: nn.Module, single: Tensor, target: int, context: Context, cells: int | None, background: int
    ) -> None:
        self._model, self._single, self._target, self._batch_size = model, single, target, context.batch_size
        self._fills = context.background[:background] if background > 0 and single.ndim == 2 else context.baseline[:1]
        self._parts = parts_of(single, context, cells)
        self.players = int(self._parts.max()) + 1

    def coalitions_within(self, budget: int) -> int:
        """Beside the empty one and the full one, which needs no fill."""
        return affordable(budget, len(self._fills), fixed=len(self._fills) + 1)

    def solved(self, kept: Array, solve: Callable[[Array, float], Array]) -> Tensor:
        """The map of `solve`'s values. It gets what each of the coalitions gains, and what all the parts do."""
        with_empty = np.concatenate([np.zeros((1, self.players), bool), kept])
        empty, *others = np.mean([self._logits(fill[None], with_empty) for fill in self._fills], axis=0)
        (full,) = self._logits(self._single, np.ones((1, self.players), bool))
        return torch.from_numpy(solve(np.array(others) - empty, full - empty)).to(self._single)[self._parts]

    def _logits(self, fill: Tensor, kept: Array) -> Array:
        return logits_with(self._model, self._single, fill, self._parts, kept, self._batch_size)[
            :, self._target
        ].numpy()
