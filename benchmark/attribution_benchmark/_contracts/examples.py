"""The contract of modified data, which each modality implements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Some modified inputs with their ground truth. No method sees this."""

    content: Any
    """The inputs, in the form that the modality's recipes read."""
    labels: Sequence[int]
    """Each input's class."""
    edited: Sequence[bool]
    """False where an input was left as it was."""
    regions: Sequence[NDArray[Any]] = ()
    """For each input, a boolean mask over its features: all that any of the labelling's edits may change.

    Where the truth is measured on the model, `Truth.reveal` sets this and the fields after it."""
    noncorrelating: Sequence[NDArray[Any]] | None = None
    """Likewise the features that are known to say nothing of the label, if there are any."""
    names: Sequence[Sequence[str]] | None = None
    """For each input, what to call its features in a report."""
    truth: Sequence[Mapping[str, NDArray[Any]]] | None = None
    """For each input, any further arrays that the task's own metrics need. They get them as `details.truth`."""
    ideal: Sequence[NDArray[Any]] | None = None
    """For each input, the signed map that scores best, if that is not just its region."""
    rival: Sequence[NDArray[Any]] | None = None
    """Likewise the map that scores best for the model's twin, if the truth provides "opposed-twin"."""
    tags: Sequence[Mapping[str, NDArray[Any]]] | None = None
    """Short texts from the truth, each with a mask, for `Modality.illustrate` to write on the input."""

    def noncorrelating_at(self, position: int) -> NDArray[Any] | None:
        """Give one input's non-correlating region, or None."""
        return None if self.noncorrelating is None else self.noncorrelating[position]


class ModifiedData(Protocol):
    """Natural data with new labels and planted edits. An input never depends on which others are asked for."""

    def size(self, split: Split) -> int:
        """Count the inputs of "train", "validation" or "test"."""

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        """Make some inputs. With `swapped`, each gets another class of this labelling, and that class's edit."""


def chunks(indices: Sequence[int], size: int) -> list[Sequence[int]]:
    """Cut indices into batches of at most `size`."""
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def generator_for(*numbers: int) -> Generator:
    """Make a NumPy generator that depends on these 32-bit numbers alone, such as a seed and an input's index."""
    # NumPy reads a tuple as the same seed, but takes twice as long over it.
    return np.random.default_rng(np.array(numbers, dtype=np.uint32))
