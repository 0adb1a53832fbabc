"""What image sources share: a list of photographs."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Source

from .photo import Photo

HELD_OUT = 800
VALIDATION = 200


class ImageSource(Source):
    modality = "image"
    groupings: ClassVar[Mapping[str, Sequence[Sequence[str]]]] = {}
    """Named ways to make classes: for each class, its categories."""

    @abstractmethod
    def photos(self, path: Path) -> list[Photo]:
        """In an order that is the same on every machine."""

    def named_classes(self, grouping: str | None) -> Sequence[Sequence[str]] | None:
        if grouping is not None and grouping not in self.groupings:
            raise BenchmarkError(f"This source has no classes called {grouping!r}.")
        return None if grouping is None else self.groupings[grouping]
