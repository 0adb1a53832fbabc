"""Zhou et al.'s edits of colour and texture, and the blank."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from attribution_benchmark.manipulations.image import ImageManipulation

from .geometry import Fraction, InBox, distance_from_centre, to_bytes


class Blank(ImageManipulation):
    """Leaves the image as it is."""

    def region(self, side: int) -> Tensor:
        return torch.zeros(side, side, dtype=torch.bool)

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        return images.clone()


class Blur(ImageManipulation):
    """Gaussian blur outside a centred disc."""

    radius: Fraction
    sigma: float = Field(gt=0, le=0.2)

    def region(self, side: int) -> Tensor:
        return distance_from_centre(side) > self.radius

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        side = images.shape[-1]
        smoothing = _smoothing_matrix(side, self.sigma * side).to(images.device, non_blocking=True)
        # In double precision, so that rounding cannot depend on the size of the batch.
        blurred = smoothing @ images.double() @ smoothing.T
        return torch.where(self.region(side).to(images.device, non_blocking=True), to_bytes(blurred), images)


@lru_cache(maxsize=8)
def _smoothing_matrix(side: int, sigma: float) -> Tensor:
    """A Gaussian filter along one axis, with mirrored edges. As a matrix, wide filters cost no more."""
    reach = min(math.ceil(4 * sigma), side - 1)
    kernel = torch.exp(-0.5 * (torch.arange(-reach, reach + 1, dtype=torch.float64) / sigma) ** 2)
    impulses = pad(torch.eye(side, dtype=torch.float64), (reach, reach), mode="reflect")
    return (impulses.unfold(1, len(kernel), 1) @ (kernel / kernel.sum())).T


class Brightness(ImageManipulation):
    """HSV value shifted in a centred disc, fading to nothing at the rim."""

    radius: float = Field(gt=0, le=1)
    shift: float = Field(ge=-1, le=1)

    def region(self, side: int) -> Tensor:
        return distance_from_centre(side) < self.radius

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        side = images.shape[-1]
        fade = torch.cos(distance_from_centre(side) / self.radius * math.pi / 2) ** 2
        pixels = images.float()
        value = pixels.amax(1, keepdim=True)
        shifted = (value + 255 * self.shift * fade.to(pixels, non_blocking=True)).clamp(0, 255)
        # Scaling all three channels keeps hue and saturation. Black has neither, and turns grey.
        edited = torch.where(value > 0, pixels * shifted / value.clamp(min=1), shifted)
        return torch.where(self.region(side).to(images.device, non_blocking=True), to_bytes(edited), images)


class Hue(InBox):
    """Hue shifted in a horizontal band, by one period of a signed squared sine."""

    amplitude: float = Field(ge=0, le=0.5)
    from_middle: bool = False
    """Whether the wave starts at the image's middle row, as in the paper's code, and not at the band's top."""

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        band = self.inside(images).float()
        height, side = band.shape[-2], images.shape[-1]
        first = self.window(side)[0].start - side / 2 if self.from_middle else 0
        wave = torch.sin(2 * math.pi * (torch.arange(height, device=band.device) + first + 0.5) / height)
        turns = self.amplitude * wave * wave.abs()
        return self.pasted(images, to_bytes(_rotate_hue(band, turns[:, None])))


def _rotate_hue(pixels: Tensor, turns: Tensor) -> Tensor:
    """Go round HSV's hexagon. The largest and smallest channels keep their values."""
    red, green, blue = pixels.split(1, dim=1)
    value = pixels.amax(1, keepdim=True)
    chroma = value - pixels.amin(1, keepdim=True)
    scale = chroma.clamp(min=1)
    sector = torch.where(
        value == red,
        (green - blue) / scale,
        torch.where(value == green, 2 + (blue - red) / scale, 4 + (red - green) / scale),
    )
    phase = (sector + 6 * turns + torch.arange(5, 0, -2, device=pixels.device)[:, None, None]) % 6
    return value - chroma * torch.minimum(phase, 4 - phase).clamp(0, 1)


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
