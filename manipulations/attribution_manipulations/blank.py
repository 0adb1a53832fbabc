"""The manipulation of the class that has none."""

from collections.abc import Sequence

import torch
from torch import Tensor

from attribution_benchmark.manipulations.image import ImageManipulation


class Blank(ImageManipulation):
    """Leaves the image as it is."""

    def region(self, side: int) -> Tensor:
        return torch.zeros(side, side, dtype=torch.bool)

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        return images.clone()
