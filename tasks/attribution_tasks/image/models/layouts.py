"""The ways in which a layer's output can hold a picture."""

from math import isqrt
from typing import Literal, NamedTuple

from torch import Tensor

Layout = Literal["channels-last", "tokens"] | None
"""None is a convolution's, (B, C, H, W)."""
_WORDS: dict[Layout, str] = {None: "channels first", "channels-last": "channels last", "tokens": "one token a patch"}


class Tokens(NamedTuple):
    """Of a vision transformer: how many tokens come before its patches and after them, and which one is read."""

    before: int = 0
    after: int = 0
    readout: int | None = None
    """None if the model pools its tokens."""


def as_map(layout: Layout, after: int, output: Tensor) -> Tensor:
    """Return a layer's output as a feature map, (B, C, H, W).

    Tokens hold a square grid of patches. Of any others among them, `after` come last.
    """
    if layout == "tokens":
        side = isqrt(output.shape[1])
        end = max(output.shape[1] - after, side**2)
        patches = output[:, end - side**2 : end]
        return patches.mT.unflatten(2, (side, side))
    return output.movedim(-1, 1) if layout == "channels-last" else output


def remark_on(name: str, layout: Layout) -> str:
    return f"Grad-CAM and its variants read the layer {name} ({_WORDS[layout]})."
