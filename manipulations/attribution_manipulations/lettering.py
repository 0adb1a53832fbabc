"""Manipulations that write on an image, in the font that Pillow ships: system fonts differ."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from pydantic import Field
from torch import Tensor
from torch.nn.functional import max_pool2d, pad

from attribution_benchmark import BenchmarkError

from .geometry import Fraction, InBox, to_bytes


@cache
def glyph(character: str, size: float) -> Tensor:
    """Return the pixel coverage, from 0 to 1, of one capital or digit. All glyphs of a size have one height."""
    font = ImageFont.load_default(size)
    _, top, _, bottom = map(int, font.getbbox("IMGRAW0123456789"))
    left, _, right, _ = map(int, font.getbbox(character))
    canvas = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(canvas).text((-left, -top), character, font=font, fill=255)
    return torch.from_numpy(np.array(canvas)) / 255


def lettering(text: str, size: float) -> Tensor:
    return torch.cat([glyph(character, size) for character in text], dim=1)


def random_corner(rng: np.random.Generator, ink: Tensor, extent: tuple[int, int]) -> tuple[int, int]:
    """Draw a top left corner at which all of `ink` lies in a box.

    A glyph that overhung would leave the effective region.
    """
    height, width = ink.shape
    box_height, box_width = extent
    if height > box_height or width > box_width:
        raise BenchmarkError(
            f"Lettering of {width} x {height} px does not fit its box of {box_width} x {box_height} px: "
            "use a smaller font, a larger box or a higher resolution."
        )
    top = int(rng.integers(box_height - height + 1))
    left = int(rng.integers(box_width - width + 1))
    return top, left


def stamp(boxes: Tensor, corners: Sequence[tuple[int, int]], ink: Tensor, shade: Tensor) -> None:
    """Blend `shade` into each of a batch of boxes. It and `ink` are (height, width), or one of those for each box.

    Blank columns that pad the ink may overhang a box. They wrap round, and change nothing.
    """
    height, width = ink.shape[-2:]
    tops, lefts = torch.tensor(corners).T[..., None, None]
    batch = torch.arange(len(boxes))[:, None, None]
    rows = tops + torch.arange(height)[:, None]
    columns = (lefts + torch.arange(width)) % boxes.shape[-1]
    batch, rows, columns = (index.to(boxes.device, non_blocking=True) for index in (batch, rows, columns))
    # These indices give (batch, height, width, channels), so the ink and the shade need a last axis.
    ink = ink[..., None].to(boxes.device, non_blocking=True)
    shade = shade[..., None].to(boxes.device, non_blocking=True)
    under_ink = boxes[batch, :, rows, columns]
    boxes[batch, :, rows, columns] = to_bytes(under_ink * (1 - ink) + ink * shade)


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
