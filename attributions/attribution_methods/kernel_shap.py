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
"""Which parts each coalition keeps, and its weight in the regression."""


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
        possible = 2**game.players - 2  # all but the empty and the full coalition
        rows, weights = _coalitions(game.players, min(wanted, possible), np.random.RandomState(seed))
        kept = np.array(rows, dtype=bool).reshape(-1, game.players)
        solve = partial(_shapley, kept * 1.0, np.array(weights), features)
        maps.append(game.solved(kept, solve))
    return torch.cat(maps)


def _coalitions(count: int, budget: int, rng: np.random.RandomState) -> Coalitions:
    """Choose coalitions. The smallest and largest weigh most, and are listed in full while the budget lasts."""
    sizes = np.arange(1, count // 2 + 1)
    sides = np.where(2 * sizes == count, 1, 2)  # a size stands for its complement's too
    mass = sides / (sizes * (count - sizes))
    mass /= mass.sum()
    rows: list[Array] = []
    weights: list[float] = []
    for index, size in enumerate(sizes.tolist()):
        members = int(sides[index]) * comb(count, size)
        budget_left = budget - len(rows)
        mass_left = mass[index:].sum()
        budget_for_size = budget_left * mass[index] / mass_left
        if budget_for_size < members * (1 - 1e-8):  # too little to list them all, so the rest are sampled
            drawn, times = _drawn(count, budget_left, sizes[index:], (mass / sides)[index:], rng)
            drawn_weights = [frequency * mass_left / sum(times) for frequency in times]
            return rows + drawn, weights + drawn_weights
        subsets = list(combinations(range(count), size))
        chosen = np.eye(count, dtype=bool)[subsets].sum(1) > 0
        rows.extend(chosen)
        if sides[index] == 2:
            rows.extend(~chosen)
        weights += [mass[index] / members] * members
    return rows, weights


def _drawn(count: int, budget: int, sizes: Array, odds: Array, rng: np.random.RandomState) -> Coalitions:
    """Draw distinct coalitions with their complements, in the library's order, and count how often each came up."""
    rows: list[Array] = []
    times: list[float] = []
    places: dict[bytes, range] = {}
    drawn_sizes = sizes[rng.choice(len(sizes), 4 * budget, p=odds / odds.sum())]
    for size in drawn_sizes.tolist():
        if len(rows) == budget:
            break
        row = np.zeros(count, dtype=bool)
        row[rng.permutation(count)[:size]] = True
        key = row.tobytes()
        if key not in places:
            new = [row]
            has_room_for_both = budget - len(rows) >= 2
            if has_room_for_both and 2 * size != count:
                new.append(~row)
            places[key] = range(len(rows), len(rows) + len(new))
            rows += new
            times += [0] * len(new)
        for place in places[key]:
            times[place] += 1
    return rows, times


def _shapley(kept: Array, weights: Array, features: int | None, gains: Array, whole: float) -> Array:
    """Solve a weighted regression whose slopes must add up to `whole`, so the last is what the others leave."""
    values = np.zeros(kept.shape[1])
    if features is not None and features < len(values):
        chosen = _first_on_the_path(kept, weights, features, gains, whole)
    else:
        chosen = list(range(len(values)))
    if chosen:
        last = kept[:, chosen[-1]]
        roots = np.sqrt(weights)
        others = (kept[:, chosen[:-1]] - last[:, None]) * roots[:, None]
        slopes = np.linalg.lstsq(others, (gains - last * whole) * roots)[0]
        values[chosen] = [*slopes, whole - slopes.sum()]
    return values


def _first_on_the_path(kept: Array, weights: Array, features: int | None, gains: Array, whole: float) -> list[int]:
    """Return the parts that least-angle regression takes first. Each coalition counts from the empty and full one."""
    from sklearn.linear_model import lars_path

    roots = np.sqrt(np.concatenate([weights * (1 - kept).sum(1), weights * kept.sum(1)]))
    design = np.concatenate([kept, kept - 1])
    values = np.concatenate([gains, gains - whole])
    with warnings.catch_warnings(action="ignore"):  # few coalitions cannot tell some parts apart
        return list(lars_path(design * roots[:, None], values * roots, max_iter=features)[1])
