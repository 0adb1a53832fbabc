"""Leverage SHAP, from the paper."""

from functools import partial
from itertools import combinations
from math import comb

import numpy as np
import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import require_positive
from ._removal import Array, Game, rows_within


@benchmark.method(version=1, black_box=True, citation="Musco and Witter (2025)")
def leverage_shap(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    samples: int = 400,
    cells: int | None = None,
    background: int = 0,
) -> Tensor:
    """Shapley values from a regression on pairs of opposite coalitions, of which every size gets as many."""
    require_positive(samples=samples)
    maps = []
    for single, predicted, seed in zip(inputs.split(1), target.tolist(), context.seeds, strict=True):
        game = Game(model, single, predicted, context, cells, rows_within(budget, background))
        wanted = samples if budget is None else game.coalitions_within(budget)
        kept, weights = _paired_coalitions(game.players, wanted // 2, np.random.default_rng(seed))
        maps.append(game.solved(kept, partial(_shapley, kept * 1.0, weights)))
    return torch.cat(maps)


def _paired_coalitions(players: int, pairs: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw pairs of opposite coalitions without replacement.

    A coalition's weight is the Shapley kernel's, divided by its chance of being drawn.
    """
    sizes = range(1, players // 2 + 1)
    # A pair is known by its smaller half. Where the halves are equal, there are half as many pairs.
    shares = [0.5 if 2 * size == players else 1 for size in sizes]
    there_are = [comb(players, size) // (2 if 2 * size == players else 1) for size in sizes]
    expected: list[float] = []
    for index, share in enumerate(shares):  # a size that has too few leaves its rest to the others
        allotted = (pairs - sum(expected)) * share / sum(shares[index:])
        expected.append(min(there_are[index], allotted))
    # Systematic sampling: one random offset rounds every expected count up or down, without bias.
    boundaries = np.cumsum([0, *expected]).round(9)
    counts = np.diff(np.floor(boundaries + rng.random())).astype(int)
    rows, weights = [], []
    for size, share, available, mean, count in zip(sizes, shares, there_are, expected, counts, strict=True):
        for members in _distinct(players, size, int(count), available, rng):
            row = np.isin(np.arange(players), members)
            rows += [row, ~row]
            weights += [share / (size * (players - size) * mean)] * 2
    return np.array(rows, dtype=bool).reshape(-1, players), np.array(weights)


def _distinct(players: int, size: int, count: int, available: int, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Draw distinct coalitions of one size. Of two equal halves, that without the last player stands for the pair."""
    among = players - 1 if 2 * size == players else players
    if available <= 4 * count:
        every = list(combinations(range(among), size))
        return [every[index] for index in rng.permutation(available)[:count]]
    drawn: dict[tuple[int, ...], None] = {}  # an ordered set
    while len(drawn) < count:
        members = rng.permutation(among)[:size].tolist()
        drawn[tuple(sorted(members))] = None
    return list(drawn)


def _shapley(kept: Array, weights: Array, gains: Array, whole: float) -> Array:
    """Solve for the values: each player gets an equal part of `whole`, and a regression moves amounts between them."""
    shares = kept.mean(1)
    roots = np.sqrt(weights)
    design = (kept - shares[:, None]) * roots[:, None]
    responses = (gains - shares * whole) * roots
    moves = np.linalg.lstsq(design, responses, rcond=1e-10)[0]
    return moves + whole / kept.shape[1]
