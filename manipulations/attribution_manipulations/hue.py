"""Striped hue shift (Zhou et al.)."""

import math
from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor

from .geometry import InBox, to_bytes


class Hue(InBox):
    """Hue shifted in a horizontal band, by one period of a signed squared sine."""

    amplitude: float = Field(ge=0, le=0.5)
    from_middle: bool = False
    """Whether the wave starts at the image's middle row, as in the paper's code, and not at the band's top."""

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        band = self.inside(images).float()
        height = band.shape[-2]
        side = images.shape[-1]
        first = self.window(side)[0].start - side / 2 if self.from_middle else 0
        wave = torch.sin(2 * math.pi * (torch.arange(height, device=band.device) + first + 0.5) / height)
        turns = self.amplitude * wave * wave.abs()
        return self.pasted(images, to_bytes(_rotate_hue(band, turns[:, None])))


def _rotate_hue(pixels: Tensor, turns: Tensor) -> Tensor:
    """Rotate each pixel's hue round HSV's hexagon. The largest and smallest channels keep their values."""
    red, green, blue = pixels.split(1, dim=1)
    value = pixels.amax(1, keepdim=True)
    chroma = value - pixels.amin(1, keepdim=True)
    scale = chroma.clamp(min=1)
    sector = torch.where(
        value == red,
        (green - blue) / scale,
        torch.where(value == green, 2 + (blue - red) / scale, 4 + (red - green) / scale),
    )
    # Back from HSV to RGB, in which red, green and blue have the offsets 5, 3 and 1.
    offsets = torch.arange(5, 0, -2, device=pixels.device)[:, None, None]
    phase = (sector + 6 * turns + offsets) % 6
    return value - chroma * torch.minimum(phase, 4 - phase).clamp(0, 1)
