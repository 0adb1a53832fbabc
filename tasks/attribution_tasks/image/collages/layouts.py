"""Which photographs make each collage, and where they lie."""

import csv
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from ..sources.base import Photo

Crop = tuple[float, float, float]
"""A square's left and top, and its side, as shares of the photograph's width, height and width."""
_GAP = 2 / 224


class Arrangement(NamedTuple):
    """How many pieces a collage has, and how large they are."""

    pieces: int
    piece_side: float
    """As a share of the collage's side."""
    tries: int
    """How many places are drawn for a piece before the collage is begun again. With 1, all layouts are equally likely,
    but that would take too long for many pieces."""

    @property
    def shipped_file(self) -> Path:
        """The layouts of the standard birds. `scripts/choose_collages.py` writes them."""
        return Path(__file__).with_name(f"standard_birds_{self.pieces}.csv")


ARRANGEMENTS = {5: Arrangement(5, 68 / 224, tries=1), 12: Arrangement(12, 44 / 224, tries=200)}
"""By their number of pieces."""


class Piece(NamedTuple):
    photo: int
    """Its position among the source's photographs."""
    left: float
    top: float
    """Where it lies, as shares of the collage's side."""
    crop: Crop | None = None
    """None is the photograph's central square."""


class Layout(NamedTuple):
    background: int
    pieces: tuple[Piece, ...]


def drawn_layouts(
    photos: Sequence[Photo], arrangement: Arrangement, seed: int, is_usable: Callable[[int], bool]
) -> Iterator[Layout]:
    """Yield random layouts, in which no photograph is a piece twice.

    Categories take turns, and a collage keeps to one while there are enough.
    """
    rng = random.Random(seed)
    by_category = defaultdict(list)
    for number in rng.sample(range(len(photos)), len(photos)):
        by_category[photos[number].category].append(number)
    spare: list[int] = []

    def groups(numbers: Sequence[int]) -> Iterator[list[int]]:
        usable = filter(is_usable, numbers)
        while len(group := list(islice(usable, arrangement.pieces))) == arrangement.pieces:
            yield group
        spare.extend(group)

    def all_groups() -> Iterator[list[int]]:
        category_groups = [groups(numbers) for numbers in by_category.values()]
        for turn in zip_longest(*category_groups):
            for group in turn:
                if group:  # None once a category has run out
                    yield group
        yield from groups(spare.copy())

    for group in all_groups():
        background = group[0]  # unless another photograph is usable
        for number in rng.sample(range(len(photos)), len(photos)):
            if number not in group and is_usable(number):
                background = number
                break
        places = _places(arrangement, rng)
        pieces = tuple(Piece(number, left, top) for number, (left, top) in zip(group, places, strict=True))
        yield Layout(background, pieces)


def _places(arrangement: Arrangement, rng: random.Random) -> list[tuple[float, float]]:
    """Draw the left and top of each piece, so that no two pieces touch."""
    side = arrangement.piece_side
    places: list[tuple[float, float]] = []
    misses = 0
    while len(places) < arrangement.pieces:
        left = round(rng.random() * (1 - side), 3)
        top = round(rng.random() * (1 - side), 3)
        if all(max(abs(left - x), abs(top - y)) >= side + _GAP for x, y in places):
            places.append((left, top))
            misses = 0
            continue
        misses += 1
        if misses == arrangement.tries:
            places.clear()
            misses = 0
    return places


def as_row(layout: Layout) -> list[float]:
    row: list[float] = [layout.background]
    for piece in layout.pieces:
        row.extend((piece.photo, piece.left, piece.top))
        if piece.crop:
            row.extend(piece.crop)
    return row


def shipped_layouts(arrangement: Arrangement) -> list[Layout]:
    layouts = []
    for row in csv.reader(arrangement.shipped_file.read_text(encoding="ascii").splitlines()):
        # A row holds the background, and then six numbers for each piece.
        numbers = [float(cell) for cell in row[1:]]
        pieces = []
        for start in range(0, len(numbers), 6):
            photo, left, top, x, y, side = numbers[start : start + 6]
            pieces.append(Piece(int(photo), left, top, (x, y, side)))
        layouts.append(Layout(int(row[0]), tuple(pieces)))
    return layouts
