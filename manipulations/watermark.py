from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ._geometry import InBox
from ._lettering import lettering, random_corner, stamp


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
        edited = images.clone()
        for box, mark in zip(self.inside(edited), draws, strict=True):
            stamp(box, mark.corner, mark.ink, mark.shades)
        return edited
