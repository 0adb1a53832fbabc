"""Which photographs make each collage, and where they lie."""

import csv
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from ..sources.base import Photo

PIECES = 5
PIECE_SIDE = 68 / 224
SHIPPED = Path(__file__).with_name("standard_birds.csv")
"""The layouts of the shared boards. `scripts/choose_collages.py` writes it."""
Crop = tuple[float, float, float]
"""A square's left and top, and its side, as shares of the photograph's width, height and width."""
_GAP = 2 / 224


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


def drawn_layouts(photos: Sequence[Photo], seed: int, is_usable: Callable[[int], bool]) -> Iterator[Layout]:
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
        while len(group := list(islice(usable, PIECES))) == PIECES:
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
        places = _places(rng)
        pieces = tuple(Piece(number, left, top) for number, (left, top) in zip(group, places, strict=True))
        yield Layout(background, pieces)


def _places(rng: random.Random) -> list[tuple[float, float]]:
    """Draw the left and top of each piece. Every arrangement in which the pieces lie apart is equally likely."""
    while True:
        places: list[tuple[float, float]] = []
        for _ in range(PIECES):
            left = round(rng.random() * (1 - PIECE_SIDE), 3)
            top = round(rng.random() * (1 - PIECE_SIDE), 3)
            if any(max(abs(left - x), abs(top - y)) < PIECE_SIDE + _GAP for x, y in places):
                break
            places.append((left, top))
        else:
            return places


def as_row(layout: Layout) -> list[float]:
    row: list[float] = [layout.background]
    for piece in layout.pieces:
        row.extend((piece.photo, piece.left, piece.top))
        if piece.crop:
            row.extend(piece.crop)
    return row


def shipped_layouts() -> list[Layout]:
    layouts = []
    for row in csv.reader(SHIPPED.read_text(encoding="ascii").splitlines()):
        # A row holds the background, and then six numbers for each piece.
        numbers = [float(cell) for cell in row[1:]]
        pieces = []
        for start in range(0, len(numbers), 6):
            photo, left, top, x, y, side = numbers[start : start + 6]
            pieces.append(Piece(int(photo), left, top, (x, y, side)))
        layouts.append(Layout(int(row[0]), tuple(pieces)))
    return layouts
