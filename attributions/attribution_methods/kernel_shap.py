import warnings
from functools import partial
from itertools import combinations
from math import comb

import numpy as np
import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import require_positive
from ._removal import Array, Game, rows_within

Coalitions = tuple[list[Array], list[float]]
"""Which parts each keeps, and its weight in the regression."""


@benchmark.method(version=2, black_box=True, citation="Lundberg and Lee (2017)")
def kernel_shap(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    samples: int = 200,
    cells: int | None = None,
    features: int | None = None,
    background: int = 25,
) -> Tensor:
    """The values of shap's KernelExplainer, as superpixels, tokens or features are removed.

    It draws `samples` coalitions beyond two for each part, which the regression needs to be determined. With
    `features`, only so many parts get a value. The library builds its samples one by one; this builds the same
    ones in batches.
    """
    require_positive(samples=samples)
    maps = []
    for single, predicted, seed in zip(inputs.split(1), target.tolist(), context.seeds, strict=True):
        game = Game(model, single, predicted, context, cells, rows_within(budget, background))
        wanted = samples + 2 * game.players if budget is None else game.coalitions_within(budget)
        rows, weights = _coalitions(game.players, min(wanted, 2**game.players - 2), np.random.RandomState(seed))
        kept = np.array(rows, dtype=bool).reshape(-1, game.players)
        maps.append(game.solved(kept, partial(_shapley, kept * 1.0, np.array(weights), features)))
    return torch.cat(maps)


def _coalitions(count: int, budget: int, rng: np.random.RandomState) -> Coalitions:
    """The smallest and largest coalitions weigh most. They are listed in full while the budget lasts."""
    sizes = np.arange(1, count // 2 + 1)
    sides = np.where(2 * sizes == count, 1, 2)  # a size stands for its complement's too
    mass = sides / (sizes * (count - sizes))
    mass /= mass.sum()
    rows: list[Array] = []
    weights: list[float] = []
    for at, size in enumerate(sizes.tolist()):
        members = int(sides[at]) * comb(count, size)
        if (budget - len(rows)) * mass[at] / mass[at:].sum() < members * (1 - 1e-8):
            drawn, times = _drawn(count, budget - len(rows), sizes[at:], (mass / sides)[at:], rng)
            return rows + drawn, weights + [each * mass[at:].sum() / sum(times) for each in times]
        chosen = np.eye(count, dtype=bool)[list(combinations(range(count), size))].sum(1) > 0
        rows += [*chosen, *~chosen][:members]
        weights += [mass[at] / members] * members
    return rows, weights


def _drawn(count: int, budget: int, sizes: Array, odds: Array, rng: np.random.RandomState) -> Coalitions:
    """Distinct coalitions, each with its complement, and how often each came up, in the library's order."""
    rows: list[Array] = []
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


def _shapley(kept: Array, weights: Array, features: int | None, gains: Array, whole: float) -> Array:
    """A weighted regression whose slopes must add up to `whole`, so the last is what the others leave."""
    values = np.zeros(kept.shape[1])
    few = features is not None and features < len(values)
    if chosen := _first_on_the_path(kept, weights, features, gains, whole) if few else list(range(len(values))):
        last, roots = kept[:, chosen[-1]], np.sqrt(weights)
        others = (kept[:, chosen[:-1]] - last[:, None]) * roots[:, None]
        slopes = np.linalg.lstsq(others, (gains - last * whole) * roots)[0]
        values[chosen] = [*slopes, whole - slopes.sum()]
    return values


def _first_on_the_path(kept: Array, weights: Array, features: int | None, gains: Array, whole: float) -> list[int]:
    """The parts that least-angle regression takes first. Each coalition counts from the empty and the full one."""
    from sklearn.linear_model import lars_path

    roots = np.sqrt(np.concatenate([weights * (1 - kept).sum(1), weights * kept.sum(1)]))
    design, values = np.concatenate([kept, kept - 1]), np.concatenate([gains, gains - whole])
    with warnings.catch_warnings(action="ignore"):  # few coalitions cannot tell some parts apart
        return list(lars_path(design * roots[:, None], values * roots, max_iter=features)[1])
