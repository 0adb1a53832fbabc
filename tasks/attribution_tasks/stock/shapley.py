"""Exact Shapley values, and the pairs of parts whose order they confirm."""

from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray


def subsets(parts: int) -> NDArray[np.bool_]:
    """A row for each subset. Row n holds the parts whose bits are set in n, so the last holds all."""
    return (np.arange(2**parts)[:, None] >> np.arange(parts) & 1).astype(bool)


def shapley_values(outputs: NDArray[Any]) -> NDArray[np.float64]:
    """From an output for each row of `subsets`."""
    parts = len(outputs).bit_length() - 1
    kept = subsets(parts)
    weights = np.array([1 / (parts * comb(parts - 1, size)) for size in range(parts)])
    values = np.zeros(parts)
    for part in range(parts):
        without = np.flatnonzero(~kept[:, part])
        values[part] = weights[kept[without].sum(1)] @ (outputs[without + 2**part] - outputs[without])
    return values


def leads(amounts: NDArray[Any], margin: float) -> NDArray[np.bool_]:
    """Entry (i, j) says whether part i is ahead of part j by the margin."""
    return amounts[:, None] - amounts >= margin
