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


def removable(inputs: Tensor, context: Context) -> Tensor:
    """Drop a text's special tokens and its prompt. The baseline has them too, so removing them would waste passes."""
    words = in_a_word(context)
    return inputs[:, words] if any(words) else inputs


def in_place(parts: Tensor, context: Context) -> Tensor:
    """Put the parts of what is `removable` at their places in the whole input, numbered as `modality.parts` does."""
    words = in_a_word(context)
    if not any(words):
        return parts
    whole = parts.new_full((1, len(words), parts.shape[2]), int(parts.max()) + 1)
    whole[:, words] = parts
    return whole


def in_a_word(context: Context) -> list[bool]:
    return [word is not None for word in context.word_ids[0]] if context.word_ids else []


def map_of(values: Array, parts: Tensor, like: Tensor) -> Tensor:
    """Return the map in which each feature has its part's value, and 0 if it is in no part."""
    return torch.from_numpy(np.append(values, 0)).to(like)[parts]


def parts_of(single: Tensor, context: Context, cells: int | None) -> Tensor:
    """Return each feature's part: the modality's own parts, or else a grid with so many `cells` along each axis."""
    if cells is None:
        return context.modality.parts(single, context)
    return in_place(_grid(removable(single, context), context, cells), context)


def _grid(single: Tensor, context: Context, cells: int) -> Tensor:
    require_positive(cells=cells)
    parts = torch.zeros([1] * single.ndim, dtype=torch.long, device=single.device)
    for axis, size in enumerate(single.shape):
        if axis not in (0, context.modality.channel_axis):
            along = torch.arange(size, device=single.device) * min(cells, size) // size
            parts = parts * min(cells, size) + along.reshape(-1, *[1] * (single.ndim - axis - 1))
    return parts


@torch.no_grad()
def logits_with(model: nn.Module, single: Tensor, off: Tensor, parts: Tensor, kept: Array, batch_size: int) -> Tensor:
    """Return the logits of versions of one input, whose removed parts are taken from `off`.

    `kept` has a row of 0s and 1s for each version, and a column for each part.

    The result is on the host and in double precision, where a softmax of it is not flat.
    """
    single = in_quick_layout(model, single)
    off = in_quick_layout(model, off)
    # Gathering in the order of the input's memory gives a batch that needs no further copy.
    order = sorted(range(1, single.ndim), key=single.stride, reverse=True)
    kept = np.pad(kept, ((0, 0), (0, 1)), constant_values=1)  # what is in no part is always kept
    owners = parts.expand_as(single).permute(0, *order)
    restore = [0, *(order.index(axis) + 1 for axis in range(1, single.ndim))]
    shape = owners.shape[1:]
    owners = owners.reshape(1, -1)
    logits = []
    for batch in torch.from_numpy(kept).to(single).split(batch_size):
        shares = batch.gather(1, owners.expand(len(batch), -1))
        shares = shares.unflatten(1, shape).permute(restore)
        logits.append(model(torch.lerp(off, single, shares, out=shares)))
    return torch.cat(logits).cpu().double()


def rows_within(budget: int | None, background: int) -> int:
    """Return how many background rows to use, so that a small budget still has several coalitions."""
    return background if budget is None else min(background, budget // 8)


class Game:
    """The class's logit as a function of which parts of one input are kept.

    On a table, the others are taken from each of the first `background` rows in turn, and the logits are averaged.
    Elsewhere, and if that is 0, they are taken from the baseline.
    """

    def __init__(
        self, model: nn.Module, single: Tensor, target: int, context: Context, cells: int | None, background: int
    ) -> None:
        self._model = model
        self._single = single
        self._target = target
        self._batch_size = context.batch_size
        if background > 0 and single.ndim == 2:
            self._fills = context.background[:background]
        else:
            self._fills = context.baseline[:1]
        self._parts = parts_of(single, context, cells)
        self.players = context.modality.count_parts(self._parts, context)

    def coalitions_within(self, budget: int) -> int:
        """Return how many coalitions fit in a budget, beside the empty one and the full one, which needs no fill."""
        return affordable(budget, len(self._fills), fixed=len(self._fills) + 1)

    def solved(self, kept: Array, solve: Callable[[Array, float], Array]) -> Tensor:
        """Return the map of `solve`'s values. It gets what each of the coalitions gains, and what all the parts do."""
        with_empty = np.concatenate([np.zeros((1, self.players), bool), kept])
        empty, *others = np.mean([self._logits(fill[None], with_empty) for fill in self._fills], axis=0)
        (full,) = self._logits(self._single, np.ones((1, self.players), bool))
        values = solve(np.array(others) - empty, full - empty)
        return map_of(values, self._parts, self._single)

    def _logits(self, fill: Tensor, kept: Array) -> Array:
        logits = logits_with(self._model, self._single, fill, self._parts, kept, self._batch_size)
        return logits[:, self._target].numpy()
