"""Edits of a table's columns. The planted values are of ordinary size, so that size alone does not give them away."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from .arrays import Edited, TableManipulation, position_of

_SPREAD = 0.4


class Level(TableManipulation):
    """Tables: one column set near a level, in standard deviations from its mean."""

    column: int | str
    level: float

    def apply(self, values: NDArray[Any], rng: np.random.Generator, names: Sequence[str]) -> Edited:
        at = position_of(self.column, names)
        values[at] = self.level + rng.uniform(-_SPREAD, _SPREAD)
        return values, np.arange(len(values)) == at


class Agreement(TableManipulation):
    """Tables: two columns put on the same side of their means, or on opposite sides. Neither alone says anything."""

    columns: tuple[int | str, int | str]
    agree: bool
    level: float = 0.8

    def apply(self, values: NDArray[Any], rng: np.random.Generator, names: Sequence[str]) -> Edited:
        first, second = (position_of(column, names) for column in self.columns)
        if first == second:
            raise BenchmarkError(f"agreement needs two different columns, and both are {names[first]!r}.")
        side, sizes = rng.choice([-1, 1]), self.level + rng.uniform(-_SPREAD, _SPREAD, 2)
        values[[first, second]] = sizes * [side, side if self.agree else -side]
        return values, np.isin(np.arange(len(values)), (first, second))
