import math

import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import in_quick_layout, require_positive


@benchmark.method(version=1, modalities="image", citation="Petsiuk, Das and Saenko (2018)")
@torch.no_grad()
def rise(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    samples: int = 1000,
    cells: int = 7,
    keep: float = 0.5,
) -> Tensor:
    """Images: the mean of smooth random masks, each weighted by the class's probability under it.

    The mean probability is subtracted first. That only shifts the map's expectation, so that zero means irrelevant.
    """
    require_positive(samples=samples, cells=cells, keep=keep)
    inputs, maps = in_quick_layout(model, inputs), []
    for single, predicted, seed in zip(inputs.split(1), target, context.seeds, strict=True):
        generator = torch.Generator().manual_seed(seed)
        grids = (torch.rand(samples, cells, cells, generator=generator) < keep).to(inputs)
        rows, columns = (_enlargers(side, cells, samples, generator).to(inputs) for side in inputs.shape[2:])
        left = rows @ grids  # a mask is left @ columns.mT, and all of them at once would be large
        batches = zip(left.split(context.batch_size), columns.split(context.batch_size), strict=True)
        logits = torch.cat([model(in_quick_layout(model, single * (a @ b.mT)[:, None])) for a, b in batches])
        scores = logits.softmax(1)[:, predicted]
        maps.append(torch.einsum("n,nyc,nxc->yx", scores - scores.mean(), left, columns))
    return torch.stack(maps) / (samples * keep)


def _enlargers(side: int, cells: int, samples: int, generator: torch.Generator) -> Tensor:
    """(samples, side, cells): each stretches an axis of a grid by one cell too many, and crops it at random."""
    cell = math.ceil(side / cells)
    stretch = nn.functional.interpolate(torch.eye(cells)[None], (cells + 1) * cell, mode="linear")[0].T
    return stretch[torch.randint(cell, (samples, 1), generator=generator) + torch.arange(side)]
