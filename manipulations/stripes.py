import math
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ._geometry import Fraction, InBox, to_bytes


class Stripes(InBox):
    """Horizontal or vertical waves of brightness across a box."""

    vertical: bool
    period: float = Field(gt=0, le=1)
    amplitude: Fraction

    def draw(self, rng: np.random.Generator, side: int) -> float:
        return rng.random()

    def apply(self, images: Tensor, draws: Sequence[float]) -> Tensor:
        box = self.inside(images)
        places = torch.arange(box.shape[-1 if self.vertical else -2]) / (self.period * images.shape[-1])
        waves = 255 * self.amplitude * torch.sin(2 * math.pi * (places + torch.tensor(draws)[:, None]))
        waves = waves[:, None, None, :] if self.vertical else waves[:, None, :, None]
        return self.pasted(images, to_bytes(box + waves.to(box.device, non_blocking=True)))
