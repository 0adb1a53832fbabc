"""What image sources share: a list of photographs. And the source of a user's weights."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Source, Split

from ...shared.hub import HubSource, model_name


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


@dataclass(frozen=True)
class Pixels:
    """An image as it is stored, before it is put on a scale."""

    values: Any
    """An array (height, width, 1 or 3), with NaN where there is no data."""
    opacity: Any = None
    """An array (height, width) from 0 to 1, if it has one."""
    whole: bool = True
    """Whether it is stored in whole numbers."""
    extra_bands: int = 0
    """How many are left out."""


MAX_PIXELS = 100_000_000
ORIENTATION = 0x0112


def require_few_pixels(width: int, height: int, bands: int = 1) -> None:
    if width * height * max(bands / 4, 1) > MAX_PIXELS:
        raise ValueError(f"{width} x {height} px is over the limit of {MAX_PIXELS // 10**6} megapixels of 4 bands")


def upright(values: Any, orientation: int) -> Any:
    """Turn an array (height, width, bands) as its orientation tag says."""
    if orientation > 4:
        values = values.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values


HELD_OUT = 800
VALIDATION = 200


class ImageSource(Source):
    modality = "image"
    groupings: ClassVar[Mapping[str, Sequence[Sequence[str]]]] = {}
    """Named ways to make classes: for each class, its categories."""

    @abstractmethod
    def photos(self, path: Path) -> list[Photo]:
        """Return the photographs, in an order that is the same on every machine."""

    def class_name(self, photo: Photo) -> str:
        """Return what users call a photograph's category."""
        return photo.category

    def categories_named(self, classes: Sequence[Sequence[str]], photos: Sequence[Photo]) -> list[list[str]]:
        """Translate a user's names into categories. Case, underscores and hyphens do not count."""
        categories = {photo.category for photo in photos}
        by_name = {self.class_name(photo): photo.category for photo in photos}

        def category_of(name: str) -> str:
            if name in categories:
                return name
            matches = {category for known, category in by_name.items() if _simplified(known) == _simplified(name)}
            if len(matches) != 1:
                nearest = get_close_matches(name, by_name, n=12, cutoff=0)
                raise BenchmarkError(f"Unknown class {name!r}. The nearest names: {', '.join(map(repr, nearest))}.")
            return matches.pop()

        return [[category_of(name) for name in names] for names in classes]

    def named_classes(self, grouping: str | None) -> Sequence[Sequence[str]] | None:
        if grouping is not None and grouping not in self.groupings:
            raise BenchmarkError(f"This source has no classes called {grouping!r}.")
        return None if grouping is None else self.groupings[grouping]


def _simplified(name: str) -> str:
    """Return a name without case, separators or a leading number, which CUB's folders have (029.American_Crow)."""
    return re.sub(r"^\d+\.(?=\D)|[\s_'-]", "", name).casefold()


def species_name(photo: Photo) -> str:
    """Return the name in a folder of CUB, without its number."""
    return photo.path.parent.name.partition(".")[2] or photo.path.parent.name


class Weights(HubSource):
    """The weights of your own model: a checkpoint's file, a folder or a hub name."""

    def describe(self, path: Path) -> str:
        return f"weights from {model_name(path)}"


WEIGHTS = Weights()
