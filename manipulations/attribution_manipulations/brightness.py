"""Central brightness shift (Zhou et al.)."""

import math
from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor

from attribution_benchmark.manipulations.image import ImageManipulation

from .geometry import distance_from_centre, to_bytes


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
