from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import logits_with, require_positive

Coalitions = tuple[list[NDArray[Any]], list[float]]
"""Which parts each keeps, and its weight in the regression."""


@benchmark.method(version=1, citation="Lundberg and Lee (2017)")
def kernel_shap(
    model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context, samples: int = 200
) -> Tensor:
    """The values of shap's KernelExplainer, as superpixels, tokens or features are replaced by the baseline.

    It draws `samples` coalitions beyond two for each part, which the regression needs to be determined, and keeps
    every part's value. The library builds its samples one by one; this builds the same ones in batches.
    """
    require_positive(samples=samples)
    maps = []
    for single, predicted, seed in zip(inputs.split(1), target.tolist(), context.seeds, strict=True):
        parts = context.modality.parts(single, context)
        count = int(parts.max()) + 1
        rows, weights = _coalitions(count, min(samples + 2 * count, 2**count - 2), np.random.RandomState(seed))
        kept = torch.from_numpy(np.array([np.zeros(count, bool), np.ones(count, bool), *rows]))
        logits = logits_with(model, single, context.baseline[:1], parts, kept, context.batch_size)[
            :, predicted
        ].double()
        gains = logits - logits[0]
        values = _shapley(kept[2:].double(), gains[2:], torch.tensor(weights, dtype=torch.float64), gains[1])
        maps.append(values.to(inputs)[parts])
    return torch.cat(maps)


def _coalitions(count: int, budget: int, rng: np.random.RandomState) -> Coalitions:
    """The smallest and largest coalitions weigh most. They are listed in full while the budget lasts."""
    sizes = np.arange(1, count // 2 + 1)
    sides = np.where(2 * sizes == count, 1, 2)  # a size stands for its complement's too
    mass = sides / (sizes * (count - sizes))
    mass /= mass.sum()
    rows: list[NDArray[Any]] = []
    weights: list[float] = []
    for at, size in enumerate(sizes.tolist()):
        members = int(sides[at]) * comb(count, size)
        if (budget - len(rows)) * mass[at] / mass[at:].sum() < members * (1 - 1e-8):
            drawn, times = _drawn(count, budget - len(rows), sizes[at:], (mass / sides)[at:], rng)
            return rows + drawn, weights + [each * mass[at:].sum() / sum(times) for each in times]
        chosen: Any = np.eye(count, dtype=bool)[list(combinations(range(count), size))].any(1)
        rows += [*chosen, *~chosen][:members]
        weights += [mass[at] / members] * members
    return rows, weights


def _drawn(count: int, budget: int, sizes: NDArray[Any], odds: NDArray[Any], rng: np.random.RandomState) -> Coalitions:
    """Distinct coalitions, each with its complement, and how often each came up, in the library's order."""
    rows: list[NDArray[Any]] = []
    times: list[float] = []
    places: dict[bytes, range] = {}
    for size in sizes[rng.choice(len(sizes), 4 * budget, p=odds / odds.sum())].tolist():
        if len(rows) == budget:
            break
        row = np.zeros(count, dtype=bool)
        row[rng.permutation(count)[:size]] = True
        if (key := row.tobytes()) not in places:
            new = [row, ~row][: min(budget - len(rows), 1 if 2 * size == count else 2)]
            places[key] = range(len(rows), len(rows) + len(new))
            rows += new
            times += [0] * len(new)
        for place in places[key]:
            times[place] += 1
    return rows, times


def _shapley(kept: Tensor, gains: Tensor, weights: Tensor, whole: Tensor) -> Tensor:
    """A weighted regression whose slopes must add up to `whole`, so the last is what the others leave."""
    features, values = kept[:, :-1] - kept[:, -1:], gains - kept[:, -1] * whole
    weighted = features.T * weights
    slopes = torch.linalg.lstsq(weighted @ features, (weighted @ values)[:, None], driver="gelsy").solution[:, 0]
    return torch.cat([slopes, (whole - slopes.sum())[None]])
