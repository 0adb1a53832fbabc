"""The contracts of manipulations of tables and of time series."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import SkipValidation

from .. import BenchmarkError
from ..data import Manipulation, OwnFunctions

__all__ = ["ArrayManipulation", "SeriesManipulation", "TableManipulation"]
Edited = tuple[NDArray[Any], NDArray[Any]]


class ArrayManipulation(Manipulation):
    """An edit of standardised numbers, in which each column or channel has a mean of 0 and a deviation of 1."""

    @abstractmethod
    def apply(self, values: NDArray[Any], rng: np.random.Generator, names: Sequence[str]) -> Edited:
        """Edit a copy of one input, and give it back with a mask of all that the edit may have changed.

        `names` are those of the last axis. The edits of one labelling get generators in the same state.
        """

    @classmethod
    def from_functions(cls, functions: OwnFunctions) -> Manipulation | None:
        """Wrap `apply(values, rng)`, which returns the values and the mask."""
        return None if hasattr(functions.namespace, "region") else _FromFunctions(functions=functions)


class TableManipulation(ArrayManipulation):
    """An edit of one row, (F,)."""


class SeriesManipulation(ArrayManipulation):
    """An edit of one series, (T, F)."""


class _FromFunctions(TableManipulation, SeriesManipulation):
    functions: SkipValidation[OwnFunctions]

    def apply(self, values: NDArray[Any], rng: np.random.Generator, names: Sequence[str]) -> Edited:
        match self.functions.call("apply", values, rng):
            case (np.ndarray() as edited, np.ndarray() as mask) if edited.shape == mask.shape == values.shape:
                return edited, mask.astype(bool)
        name = self.functions.name
        raise BenchmarkError(
            f"{name}: apply(values, rng) must return two arrays of shape {values.shape}: values and a mask."
        )


def position_of(wanted: int | str, names: Sequence[str]) -> int:
    """Return the index of a column or channel, given its name or a number, which wraps around."""
    if isinstance(wanted, int):
        return wanted % len(names)
    if wanted not in names:
        raise BenchmarkError.unknown("column", wanted, names[:50])
    return names.index(wanted)
