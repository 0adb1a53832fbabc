"""Regions at any resolution. A pixel belongs to a shape when its centre does."""

import math
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from attribution_benchmark.manipulations.image import ImageManipulation

Fraction = Annotated[float, Field(ge=0, le=1)]


def distance_from_centre(side: int) -> Tensor:
    """Return each pixel's distance from the image's centre, as a fraction of the side."""
    offsets = (torch.arange(side, dtype=torch.float64) + 0.5) / side - 0.5
    return torch.hypot(offsets[:, None], offsets[None, :])


def to_bytes(pixels: Tensor) -> Tensor:
    return pixels.round().clamp(0, 255).to(torch.uint8)


class InBox(ImageManipulation):
    """A manipulation whose region is a box. With only `top` and `bottom` set, that is a horizontal band."""

    top: Fraction = 0
    bottom: Fraction = 1
    left: Fraction = 0
    right: Fraction = 1

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.top >= self.bottom or self.left >= self.right:
            raise ValueError("top must be less than bottom, and left less than right")
        return self

    def window(self, side: int) -> tuple[slice, slice]:
        top, bottom, left, right = (
            math.ceil(edge * side - 0.5) for edge in (self.top, self.bottom, self.left, self.right)
        )
        return slice(top, bottom), slice(left, right)

    def extent(self, side: int) -> tuple[int, int]:
        rows, columns = self.window(side)
        return rows.stop - rows.start, columns.stop - columns.start

    def region(self, side: int) -> Tensor:
        mask = torch.zeros(side, side, dtype=torch.bool)
        mask[self.window(side)] = True
        return mask

    def inside(self, images: Tensor) -> Tensor:
        """Return a view of the box in each image."""
        rows, columns = self.window(images.shape[-1])
        return images[..., rows, columns]

    def pasted(self, images: Tensor, patches: Tensor) -> Tensor:
        edited = images.clone()
        self.inside(edited).copy_(patches)
        return edited
