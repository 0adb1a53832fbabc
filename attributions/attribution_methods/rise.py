import math

import numpy as np
import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import affordable, in_quick_layout, require_positive
from ._removal import Array


@benchmark.method(version=2, black_box=True, modalities="image", citation="Petsiuk, Das and Saenko (2018)")
def rise(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    samples: int = 1000,
    cells: int = 7,
    keep: float = 0.5,
) -> Tensor:
    """Images: the mean of smooth random masks, each weighted by the class's probability under it."""
    samples = samples if budget is None else affordable(budget)
    return _mean_mask(model, inputs, target, context, samples, cells, keep, centred=False)


@benchmark.method(
    version=1, black_box=True, modalities="image", citation="Our variant of Petsiuk, Das and Saenko (2018)"
)
def rise_centred(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    samples: int = 1000,
    cells: int = 7,
    keep: float = 0.5,
) -> Tensor:
    """Images: RISE with the mean probability subtracted first, so that zero means irrelevant and noise is less."""
    samples = samples if budget is None else affordable(budget)
    return _mean_mask(model, inputs, target, context, samples, cells, keep, centred=True)


@torch.no_grad()
def _mean_mask(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    context: benchmark.Context,
    samples: int,
    cells: int,
    keep: float,
    *,
    centred: bool,
) -> Tensor:
    require_positive(samples=samples, cells=cells, keep=keep)
    off = context.baseline[:1]
    maps = []
    for single, predicted, seed in zip(inputs.split(1), target.tolist(), context.seeds, strict=True):
        generator = torch.Generator().manual_seed(seed)
        grids = (torch.rand(samples, cells, cells, generator=generator) < keep).float().numpy()
        rows, columns = (_enlargers(side, cells, samples, generator) for side in inputs.shape[2:])
        left = rows @ grids  # a mask is left @ columns.mT, and all of them at once would be large
        logits = []
        for start in range(0, samples, context.batch_size):
            batch = slice(start, start + context.batch_size)
            masks = torch.from_numpy(left[batch] @ columns[batch].mT).to(inputs)[:, None]
            logits.append(model(in_quick_layout(model, torch.addcmul(off, masks, single - off))))
        scores = torch.cat(logits).cpu().double().softmax(1)[:, predicted].numpy()
        if centred:
            scores = scores - scores.mean()
        weighted = scores[:, None, None] * left
        maps.append(torch.from_numpy(np.tensordot(weighted, columns, ((0, 2), (0, 2)))))
    return torch.stack(maps) / (samples * keep)


def _enlargers(side: int, cells: int, samples: int, generator: torch.Generator) -> Array:
    """Return (samples, side, cells) matrices that stretch a grid's axis by one extra cell and crop it at random."""
    cell = math.ceil(side / cells)
    stretch = nn.functional.interpolate(torch.eye(cells)[None], (cells + 1) * cell, mode="linear")[0].T
    shifts = torch.randint(cell, (samples, 1), generator=generator)
    return stretch[shifts + torch.arange(side)].numpy()
