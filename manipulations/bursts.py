"""Edits of one channel of a time series, in a window at a random moment."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from .arrays import Edited, SeriesManipulation, position_of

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
        start, region = rng.integers(len(values) - steps + 1), np.zeros(values.shape, dtype=bool)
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
