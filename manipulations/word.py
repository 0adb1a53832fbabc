from collections.abc import Sequence

import numpy as np
from pydantic import Field
from torch import Tensor
from torch.nn.functional import max_pool2d, pad

from ._geometry import Fraction, InBox
from ._lettering import lettering, random_corner, stamp


class Word(InBox):
    """A white word with a black outline, anywhere in a box."""

    text: str = Field(pattern="^[A-Z0-9]+$")
    font: float = Field(gt=0, le=1)
    opacity: Fraction = 1

    def draw(self, rng: np.random.Generator, side: int) -> tuple[int, int]:
        return random_corner(rng, self._ink(side), self.extent(side))

    def apply(self, images: Tensor, draws: Sequence[tuple[int, int]]) -> Tensor:
        ink = self._ink(images.shape[-1])
        outline = max_pool2d(ink[None], 3, stride=1, padding=1)[0]
        edited = images.clone()
        stamp(self.inside(edited), draws, outline * self.opacity, 255 * ink)
        return edited

    def _ink(self, side: int) -> Tensor:
        return pad(lettering(self.text, max(self.font * side, 1)), (1, 1, 1, 1))
