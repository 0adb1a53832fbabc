"""The contract of modified data, which each modality implements."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from .illustration import Illustration
from .progress import Progress
from .source import LocatedSource
from .spec import Spec

if TYPE_CHECKING:
    from numpy.typing import NDArray

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Some modified inputs with their ground truth. No method sees this."""

    content: Any
    """The inputs, in the form that the modality's recipes read."""
    labels: Sequence[int]
    edited: Sequence[bool]
    """False where an input got the blank."""
    regions: Sequence[NDArray[Any]]
    """For each input, a mask over its features: the joint region."""
    decoys: Sequence[NDArray[Any]] | None = None
    """Likewise the non-correlating region, where there is one."""

    def decoy(self, position: int) -> NDArray[Any] | None:
        return None if self.decoys is None else self.decoys[position]


class ModifiedData(Protocol):
    """A pure function of source and spec: an input never depends on which others are asked for."""

    def size(self, split: Split) -> int: ...

    def examples(self, split: Split, indices: Sequence[int], label: int, *, swapped: bool = False) -> Examples:
        """With `swapped`, each input gets another class of this label, and that class's manipulation."""

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        """Show one of `examples` with its region, and with a map over its features if given."""


class DataSpec(Spec):
    """How to modify a source. Subclasses import torch only in `build`."""

    libraries: ClassVar[tuple[str, ...]] = ("numpy", "torch")
    """Distributions whose versions can change the built data."""
    seed: int

    @abstractmethod
    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData: ...

    @abstractmethod
    def natural_accuracy(self, label: int) -> float:
        """p*: the best accuracy without the region."""

    @abstractmethod
    def best_accuracy(self, label: int) -> float:
        """The best accuracy with it."""


def chunks(indices: Sequence[int], size: int) -> list[Sequence[int]]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
