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
    """Categories take turns, and a collage keeps to one while there are enough. No photograph is a piece twice."""
    rng, by_category = random.Random(seed), defaultdict(list)
    for number in rng.sample(range(len(photos)), len(photos)):
        by_category[photos[number].category].append(number)
    spare: list[int] = []

    def groups(numbers: Sequence[int]) -> Iterator[list[int]]:
        usable = filter(is_usable, numbers)
        while len(group := list(islice(usable, PIECES))) == PIECES:
            yield group
        spare.extend(group)

    def all_groups() -> Iterator[list[int]]:
        for turn in zip_longest(*map(groups, by_category.values())):
            yield from filter(None, turn)
        yield from groups(spare.copy())

    for group in all_groups():
        others = (number for number in rng.sample(range(len(photos)), len(photos)) if number not in group)
        background = next(filter(is_usable, others), group[0])
        yield Layout(
            background, tuple(Piece(number, *place) for number, place in zip(group, _places(rng), strict=True))
        )


def _places(rng: random.Random) -> list[tuple[float, float]]:
    """Every arrangement in which the pieces lie apart is as likely."""
    while True:
        places: list[tuple[float, float]] = []
        for _ in range(PIECES):
            left, top = (round(rng.random() * (1 - PIECE_SIDE), 3) for _ in range(2))
            if any(max(abs(left - x), abs(top - y)) < PIECE_SIDE + _GAP for x, y in places):
                break
            places.append((left, top))
        else:
            return places


def as_row(layout: Layout) -> list[float]:
    return [layout.background, *(number for piece in layout.pieces for number in (*piece[:3], *(piece.crop or ())))]


def shipped_layouts() -> list[Layout]:
    layouts = []
    for row in csv.reader(SHIPPED.read_text(encoding="ascii").splitlines()):
        numbers = zip(*[map(float, row[1:])] * 6, strict=True)
        pieces = (Piece(int(photo), left, top, (x, y, side)) for photo, left, top, x, y, side in numbers)
        layouts.append(Layout(int(row[0]), tuple(pieces)))
    return layouts
