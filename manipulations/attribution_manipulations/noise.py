"""Striped noise (Zhou et al.)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .geometry import Fraction, InBox


class Speckles(NamedTuple):
    replaced: Tensor
    colours: Tensor


class Noise(InBox):
    """Pixels in a horizontal band replaced by random colours."""

    probability: Fraction

    def draw(self, rng: np.random.Generator, side: int) -> Speckles:
        height, width = self.extent(side)
        replaced = rng.random((1, height, width)) < self.probability
        colours = rng.integers(0, 256, (3, height, width), dtype=np.uint8)
        return Speckles(torch.from_numpy(replaced), torch.from_numpy(colours))

    def apply(self, images: Tensor, draws: Sequence[Speckles]) -> Tensor:
        replaced, colours = (
            torch.stack(part).to(images.device, non_blocking=True) for part in zip(*draws, strict=True)
        )
        return self.pasted(images, torch.where(replaced, colours, self.inside(images)))
