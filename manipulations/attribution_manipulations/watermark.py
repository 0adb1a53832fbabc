"""The watermark (Zhou et al.)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .geometry import InBox
from .lettering import lettering, random_corner, stamp


class Mark(NamedTuple):
    corner: tuple[int, int]
    ink: Tensor
    shades: Tensor


class Watermark(InBox):
    """The letters IMG and four hex digits, one half black and one white, anywhere in a box."""

    font: float = Field(gt=0, le=1)

    def draw(self, rng: np.random.Generator, side: int) -> Mark:
        size = max(self.font * side, 1)
        halves = [lettering("IMG", size), lettering(f"{rng.integers(16**4):04X}", size)]
        order = rng.permutation([0.0, 255.0])
        shades = [torch.full_like(half, shade) for half, shade in zip(halves, order, strict=True)]
        ink = torch.cat(halves, dim=1)
        return Mark(random_corner(rng, ink, self.extent(side)), ink, torch.cat(shades, dim=1))

    def apply(self, images: Tensor, draws: Sequence[Mark]) -> Tensor:
        corners, inks, shades = zip(*draws, strict=True)
        edited = images.clone()
        stamp(self.inside(edited), corners, _at_one_width(inks), _at_one_width(shades))
        return edited


def _at_one_width(marks: Sequence[Tensor]) -> Tensor:
    return pad_sequence([mark.T for mark in marks], batch_first=True).mT
