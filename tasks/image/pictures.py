"""An image and its map as PNG files, with the regions outlined."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import binary_erosion

from attribution_benchmark.data import Illustration

_SMALLEST_SIDE = 192
_REGION_COLOUR = (0, 255, 128)
_NONCORRELATING_COLOUR = (80, 160, 255)


def illustrate(
    image: NDArray[Any],
    region: NDArray[Any],
    noncorrelating: NDArray[Any] | None,
    heat: NDArray[Any] | None,
    tags: Mapping[str, NDArray[Any]],
) -> Illustration:
    panels = [image.transpose(1, 2, 0)]
    if heat is not None:
        # One extreme pixel should not black out the rest.
        top = np.quantile(heat, 0.995) or heat.max() or 1
        panels.append(colormaps["inferno"](np.clip(heat / top, 0, 1), bytes=True)[..., :3])
    zoom = math.ceil(_SMALLEST_SIDE * (4 / 3 if tags else 1) / len(region))
    pictures = []
    for panel in panels:
        canvas = _enlarged(panel, zoom)
        for mask, colour in ((noncorrelating, _NONCORRELATING_COLOUR), (region, _REGION_COLOUR)):
            if mask is not None:
                large = _enlarged(mask, zoom)
                canvas[large & ~binary_erosion(large)] = colour
        picture = Image.fromarray(canvas)
        for tag, mask in tags.items():
            _write(picture, tag, _enlarged(mask, zoom))
        picture.save(file := io.BytesIO(), "PNG")
        pictures.append(file.getvalue())
    return Illustration(pictures=tuple(pictures))


def _write(picture: Image.Image, tag: str, mask: NDArray[Any]) -> None:
    """In the top left corner of the mask."""
    if mask.any():
        top, left = np.argwhere(mask).min(0).tolist()
        style: dict[str, Any] = {"fill": "white", "stroke_width": 1, "stroke_fill": "black"}
        ImageDraw.Draw(picture).text((left + 3, top + 1), tag, font_size=picture.height // 16, **style)


def _enlarged(array: NDArray[Any], zoom: int) -> NDArray[Any]:
    return array.repeat(zoom, axis=0).repeat(zoom, axis=1)
