"""What image sources share: a list of photographs. And the source of a user's starting weights."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Source, Split

from ...shared.hub import Pretrained


@dataclass(frozen=True)
class Photo:
    path: Path
    category: str
    split: Split | None = None
    """Where the source itself puts it."""
    crop: tuple[int, int, int, int] | None = None
    group: str | None = None
    read: Callable[[], bytes] | None = None
    """For an image that has no file of its own."""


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


class Weights(Pretrained):
    """An image model's starting weights, for a task file: a checkpoint's file, a folder or a hub name."""


WEIGHTS = Weights()
