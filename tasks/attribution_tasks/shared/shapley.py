"""Shapley values of an input's parts: exact for a few parts, and sampled, with standard errors, for any number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

Game = Callable[[NDArray[np.bool_]], NDArray[Any]]
"""It gets a row for each coalition, which says which parts are kept, and returns the model's output for each."""
FEWEST_DRAWS = 96
_DRAWS_A_PART = 3
_BOOTSTRAPS = 200


@dataclass(frozen=True)
class ShapleyEstimate:
    values: NDArray[np.float64]
    replicates: NDArray[np.float64]
    """The values again, a row for each bootstrap sample. Exact values have one row."""
    largest_output: float

    @property
    def standard_errors(self) -> NDArray[np.float64]:
        return self.replicates.std(0)


def default_draws(parts: int) -> int:
    return max(FEWEST_DRAWS, _DRAWS_A_PART * parts)


def estimate_shapley(game: Game, parts: int, seed: int, draws: int | None = None) -> ShapleyEstimate:
    """Estimate each part's Shapley value, from `draws` random coalitions and their complements.

    The values are exact if all the subsets are no more than those. Otherwise they are the constrained least-squares
    fit of Kernel SHAP, with the paired sampling of Covert and Lee (2021), and the pairs are bootstrapped.
    """
    draws = draws or default_draws(parts)
    if 2**parts <= 2 * draws + 2:
        outputs = np.asarray(game(subsets(parts)), dtype=np.float64)
        values = shapley_values(outputs)
        return ShapleyEstimate(values, values[None], float(abs(outputs).max()))

    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, parts, draws)
    kept = rng.permuted(np.arange(parts) < sizes[:, None], axis=1)
    coalitions = np.concatenate([np.zeros((1, parts), bool), np.ones((1, parts), bool), kept, ~kept])
    distinct, positions = np.unique(coalitions, axis=0, return_inverse=True)
    outputs = np.asarray(game(distinct), dtype=np.float64)[positions.ravel()]

    # The values sum to the whole effect, so only their departures from an equal share are fitted.
    equal_share = (outputs[1] - outputs[0]) / parts
    with_kept, with_others = outputs[2:].reshape(2, draws)
    departures = (with_kept - with_others) / 2 - (sizes - parts / 2) * equal_share
    design = kept - sizes[:, None] / parts
    kernel = 1 / (sizes * (parts - sizes))

    def fit(counts: NDArray[Any]) -> NDArray[np.float64]:
        weighted = design.T * (kernel * counts)
        # The constant holds the departures' sum at 0. The ridge matters only if a bootstrap sample lacks a part.
        normal = weighted @ design + 1 / parts + 1e-12 * np.eye(parts)
        return equal_share + np.linalg.solve(normal, weighted @ departures)

    bootstraps = rng.multinomial(draws, np.full(draws, 1 / draws), _BOOTSTRAPS)
    replicates = np.array([fit(counts) for counts in bootstraps])
    return ShapleyEstimate(fit(np.ones(draws)), replicates, float(abs(outputs).max()))


def subsets(parts: int) -> NDArray[np.bool_]:
    """Return a row for each subset. Row n holds the parts whose bits are set in n, so the last holds all."""
    return (np.arange(2**parts)[:, None] >> np.arange(parts) & 1).astype(bool)


def contribution_matrix(kept: NDArray[Any], weight_by_size: Sequence[float]) -> NDArray[np.float64]:
    """Return the matrix that turns an output for each row of `kept` into each part's mean marginal contribution.

    A part's contribution to a subset of the other parts is weighted by that subset's size.
    """
    kept = kept.astype(int)
    others = kept.sum(1, keepdims=True) - kept
    signs = 2 * kept - 1
    return np.array(weight_by_size)[others] * signs


def shapley_matrix(kept: NDArray[Any]) -> NDArray[np.float64]:
    parts = kept.shape[1]
    weights = [1 / (parts * comb(parts - 1, size)) for size in range(parts)]
    return contribution_matrix(kept, weights)


def shapley_values(outputs: NDArray[Any]) -> NDArray[np.float64]:
    """Return each part's exact value, from an output for each row of `subsets`."""
    parts = len(outputs).bit_length() - 1
    return outputs @ shapley_matrix(subsets(parts))
