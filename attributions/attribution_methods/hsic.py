"""HSIC attribution, from the paper. Its library needs TensorFlow."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

import attribution_benchmark as benchmark

from ._common import affordable, require_positive
from ._removal import Array, logits_with, parts_of


@benchmark.method(version=1, black_box=True, modalities="image", citation="Novello, Fel and Vigouroux (2022)")
def hsic(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    samples: int = 764,
    cells: int = 7,
    probabilities: bool = False,
) -> Tensor:
    """Images: how strongly the logit depends on whether each cell of a grid is shown. It has no sign."""
    require_positive(samples=samples)
    samples = samples if budget is None else affordable(budget)
    parts = parts_of(inputs[:1], context, cells)
    grids = []
    for single, predicted, seed in zip(inputs.split(1), target.tolist(), context.seeds, strict=True):
        # A Latin hypercube, rounded: each cell is shown in half of the masks.
        halves = np.tile(np.arange(samples)[:, None] % 2, int(parts.max()) + 1)
        kept = np.random.default_rng(seed).permuted(halves, axis=0)
        logits = logits_with(model, single, context.baseline[:1], parts, kept, context.batch_size)
        outputs = logits.softmax(1) if probabilities else logits
        grids.append(dependence(kept, outputs[:, predicted].numpy()))
    coarse = torch.from_numpy(np.stack(grids)).unflatten(1, (1, min(cells, inputs.shape[2]), -1))
    return interpolate(coarse, inputs.shape[2:], mode="bicubic").clamp(min=0)


def dependence(kept: Array, outputs: Array) -> Array:
    """Return the HSIC of each column of `kept` with the outputs: tr(KHLH) / (n - 1)^2.

    K says which masks agree on the cell, H centres, and L is a Gaussian kernel on the outputs whose width is their
    median. HKH is twice the outer product of the centred column, so the trace is one quadratic form.
    """
    width = max(abs(np.median(outputs)), 1e-100)
    alike = np.expm1(-(((outputs[:, None] - outputs) / width) ** 2) / 2)  # centring takes no notice of the 1
    centred = kept - kept.mean(0)
    return 2 * (centred * (alike @ centred)).sum(0) / max(len(kept) - 1, 1) ** 2
