"""What image sources share: a list of photographs, dealt into splits."""

import random
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from benchmark import BenchmarkError
from benchmark._core.data import Split
from benchmark._core.source import Source

HELD_OUT = 800
VALIDATION = 200


@dataclass(frozen=True)
class Photo:
    path: Path
    category: str
    split: Split | None = None
    """Where the source itself puts it."""
    crop: tuple[int, int, int, int] | None = None


class ImageSource(Source):
    groupings: ClassVar[Mapping[str, Sequence[Sequence[str]]]] = {}
    """Named ways to make classes: for each class, its categories."""

    @abstractmethod
    def photos(self, path: Path) -> list[Photo]:
        """In an order that is the same on every machine."""

    def classes(self, photos: Sequence[Photo], grouping: str | None, count: int) -> dict[str, int]:
        """The class of each category that takes part. Without a grouping, all do, dealt in turn."""
        present = sorted({photo.category for photo in photos})
        if grouping is None:
            return {category: position % count for position, category in enumerate(present)}
        if grouping not in self.groupings:
            raise BenchmarkError(f"This source has no classes called {grouping!r}.")
        wanted = {name: label for label, names in enumerate(self.groupings[grouping]) for name in names}
        if missing := sorted(wanted.keys() - set(present)):
            raise BenchmarkError(f"The classes {grouping!r} need photographs of {', '.join(missing)}.")
        return wanted


def deal(photos: Sequence[Photo]) -> dict[Split, list[Photo]]:
    """Shuffle into the three splits, keeping to the source's own where it has them."""
    shuffled = list(photos)
    random.Random(0).shuffle(shuffled)
    splits: dict[Split, list[Photo]] = {
        "train": [photo for photo in shuffled if photo.split in ("train", None)],
        "validation": [photo for photo in shuffled if photo.split == "validation"],
        "test": [photo for photo in shuffled if photo.split == "test"],
    }
    if not splits["test"]:
        size = min(HELD_OUT + VALIDATION * (not splits["validation"]), len(splits["train"]) * 2 // 5)
        splits["test"], splits["train"] = splits["train"][:size], splits["train"][size:]
    if not splits["validation"]:
        size = min(VALIDATION, len(splits["test"]) // 5)
        splits["validation"], splits["test"] = splits["test"][:size], splits["test"][size:]
    return splits
