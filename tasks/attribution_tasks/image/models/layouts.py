"""The ways in which a layer's output can hold a picture."""

from __future__ import annotations

from math import isqrt
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from torch import Tensor

Layout = Literal["channels-last", "tokens"] | None
"""None is a convolution's, (B, C, H, W)."""
_WORDS: dict[Layout, str] = {None: "channels first", "channels-last": "channels last", "tokens": "one token a patch"}


def as_map(layout: Layout, output: Tensor) -> Tensor:
    """Give (B, C, H, W). Tokens are a square grid of patches, after any that are not patches."""
    if layout == "tokens":
        side = isqrt(output.shape[1])
        return output[:, -(side**2) :].mT.unflatten(2, (side, side))
    return output.movedim(-1, 1) if layout == "channels-last" else output


def remark_on(name: str, layout: Layout) -> str:
    return f"Grad-CAM and its kin read the layer {name} ({_WORDS[layout]})."
