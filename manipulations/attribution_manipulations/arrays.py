"""Manipulations of tables and of time series."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from attribution_benchmark import BenchmarkError
from attribution_benchmark.manipulations.arrays import Edited, SeriesManipulation, TableManipulation, position_of

_SPREAD = 0.4


class Level(TableManipulation):
    """Tables: one column set near a level, in standard deviations from its mean."""

    column: int | str
    level: float

    def apply(self, values: NDArray[Any], rng: np.random.Generator, names: Sequence[str]) -> Edited:
        position = position_of(self.column, names)
        values[position] = self.level + rng.uniform(-_SPREAD, _SPREAD)
        return values, np.arange(len(values)) == position


class Agreement(TableManipulation):
    """Tables: two columns put on the same side of their means, or on opposite sides. Neither alone says anything."""

    columns: tuple[int | str, int | str]
    agree: bool
    level: float = 0.8

    def apply(self, values: NDArray[Any], rng: np.random.Generator, names: Sequence[str]) -> Edited:
        first, second = (position_of(column, names) for column in self.columns)
        if first == second:
            raise BenchmarkError(f"agreement needs two different columns, and both are {names[first]!r}.")
        side = rng.choice([-1, 1])
        sizes = self.level + rng.uniform(-_SPREAD, _SPREAD, 2)
        values[[first, second]] = sizes * [side, side if self.agree else -side]
        return values, np.isin(np.arange(len(values)), (first, second))


_FEWEST_STEPS = 6


class _Burst(SeriesManipulation):
    channel: int | str = 0
    length: float = Field(default=0.15, gt=0, le=1)
    """As a fraction of the series."""
    amplitude: float

    @abstractmethod
    def shape(self, steps: int) -> NDArray[Any]: ...

    def apply(self, values: NDArray[Any], rng: np.random.Generator, names: Sequence[str]) -> Edited:
        steps = max(round(self.length * len(values)), _FEWEST_STEPS)
        start = rng.integers(len(values) - steps + 1)
        region = np.zeros(values.shape, dtype=bool)
        region[start : start + steps, position_of(self.channel, names)] = True
        values[region] += self.amplitude * self.shape(steps)
        return values, region


class Bump(_Burst):
    """Series: one channel raised or lowered for a while."""

    def shape(self, steps: int) -> NDArray[Any]:
        return np.ones(steps)


class Ripple(_Burst):
    """Series: a short oscillation added to one channel. Its period is in steps."""

    period: float = Field(ge=2)

    def shape(self, steps: int) -> NDArray[Any]:
        return np.cos(2 * np.pi * np.arange(steps) / self.period)
