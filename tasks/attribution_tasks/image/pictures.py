"""An image and its map, with the regions outlined: as PNG files, or as a panel of a figure."""

import io
import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import binary_erosion

from attribution_benchmark.data import Examples, Illustration

_SMALLEST_SIDE = 192
_REGION_COLOUR = (0, 255, 128)
_NONCORRELATING_COLOUR = (80, 160, 255)


def heat_colours(heat: NDArray[Any]) -> NDArray[Any]:
    top = np.quantile(heat, 0.995) or heat.max() or 1  # one extreme pixel should not black out the rest
    return colormaps["inferno"](np.clip(heat / top, 0, 1), bytes=True)[..., :3]


def signed_colours(signed: NDArray[Any]) -> NDArray[Any]:
    return colormaps["RdBu_r"]((signed + 1) / 2, bytes=True)[..., :3]


def illustrate(examples: Examples, position: int, coloured_map: NDArray[Any] | None) -> Illustration:
    """Draw an image, and then its map if there is one, each with the regions outlined."""
    region = examples.regions[position]
    noncorrelating = examples.noncorrelating_at(position)
    tags = examples.tags[position] if examples.tags else {}
    panels = [examples.content[position].numpy().transpose(1, 2, 0)]
    if coloured_map is not None:
        panels.append(coloured_map)
    room_for_tags = 4 / 3 if tags else 1
    zoom = math.ceil(_SMALLEST_SIDE * room_for_tags / len(region))
    pictures = []
    for panel in panels:
        canvas = _enlarged(panel, zoom)
        for mask, colour in ((noncorrelating, _NONCORRELATING_COLOUR), (region, _REGION_COLOUR)):
            if mask is not None:
                large = _enlarged(mask, zoom)
                outline = large & ~binary_erosion(large)
                canvas[outline] = colour
        picture = Image.fromarray(canvas)
        for tag, mask in tags.items():
            _write(picture, tag, _enlarged(mask, zoom))
        file = io.BytesIO()
        picture.save(file, "PNG")
        pictures.append(file.getvalue())
    return Illustration(pictures=tuple(pictures))


def _write(picture: Image.Image, tag: str, mask: NDArray[Any]) -> None:
    """Write the tag in the top left corner of the mask."""
    if mask.any():
        top, left = np.argwhere(mask).min(0).tolist()
        style: dict[str, Any] = {"fill": "white", "stroke_width": 1, "stroke_fill": "black"}
        ImageDraw.Draw(picture).text((left + 3, top + 1), tag, font_size=picture.height // 16, **style)


def _enlarged(array: NDArray[Any], zoom: int) -> NDArray[Any]:
    return array.repeat(zoom, axis=0).repeat(zoom, axis=1)


_INCHES = 1.2


def draw(axes: Axes, examples: Examples, position: int, signed: NDArray[Any] | None) -> tuple[float, float]:
    if signed is None:
        axes.imshow(examples.content[position].permute(1, 2, 0).numpy(), interpolation="none")
    else:
        axes.imshow(signed, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none")
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    for mask, style in ((examples.noncorrelating_at(position), "dashed"), (examples.regions[position], "solid")):
        if mask is not None and mask.any():
            places = [np.arange(-1, side + 1) for side in mask.shape[::-1]]
            for colour, width, dashes in (("white", 1.3, "solid"), ("black", 0.7, style)):
                axes.contour(*places, np.pad(mask, 1), [0.5], colors=colour, linewidths=width, linestyles=dashes)
    if examples.tags and signed is None:
        for tag, mask in examples.tags[position].items():
            if mask.any():
                top, left = np.argwhere(mask).min(0).tolist()
                halo = [withStroke(linewidth=1.5, foreground="black")]
                axes.text(left + 0.5, top + 1, tag, va="top", size=5.5, color="white", path_effects=halo)
    axes.set(**limits)
    return _INCHES, _INCHES
