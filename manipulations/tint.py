from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from ._geometry import Fraction, InBox, to_bytes

Level = Annotated[int, Field(ge=0, le=255)]


class Tint(InBox):
    """A box blended with one colour."""

    colour: tuple[Level, Level, Level]
    opacity: Fraction

    def apply(self, images: Tensor, draws: Sequence[None]) -> Tensor:
        colour = torch.tensor(self.colour, dtype=torch.float32).to(images.device, non_blocking=True)
        return self.pasted(images, to_bytes(self.inside(images).float().lerp(colour[:, None, None], self.opacity)))
