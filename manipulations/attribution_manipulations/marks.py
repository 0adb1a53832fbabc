"""Patterns that fill a box, for twins and votes."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from .geometry import Fraction, InBox, to_bytes


class Stripes(InBox):
    """Horizontal or vertical waves of brightness across a box."""

    vertical: bool
    period: float = Field(gt=0, le=1)
    amplitude: Fraction

    def draw(self, rng: np.random.Generator, side: int) -> float:
        return rng.random()

    def apply(self, images: Tensor, draws: Sequence[float]) -> Tensor:
        box = self.inside(images)
        length = box.shape[-1] if self.vertical else box.shape[-2]
        places = torch.arange(length) / (self.period * images.shape[-1])  # in periods
        waves = 255 * self.amplitude * torch.sin(2 * math.pi * (places + torch.tensor(draws)[:, None]))
        waves = waves[:, None, None, :] if self.vertical else waves[:, None, :, None]
        return self.pasted(images, to_bytes(box + waves.to(box.device, non_blocking=True)))


Level = Annotated[int, Field(ge=0, le=255)]


class Tint(InBox):
    """A box blended with one colour."""

    colour: tuple[Level, Level, Level]
    opacity: Fraction

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        colour = torch.tensor(self.colour, dtype=torch.float32).to(images.device, non_blocking=True)
        blended = self.inside(images).float().lerp(colour[:, None, None], self.opacity)
        return self.pasted(images, to_bytes(blended))
