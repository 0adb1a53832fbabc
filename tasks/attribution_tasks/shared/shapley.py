"""Exact Shapley values, from a model's output on every subset of an input's parts."""

from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray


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
    """Return each part's value, from an output for each row of `subsets`."""
    parts = len(outputs).bit_length() - 1
    return outputs @ shapley_matrix(subsets(parts))
