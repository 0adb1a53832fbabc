"""One input with its truth and a method's signed map, as a leaderboard's site shows them."""

import io
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from ..._contracts.examples import Examples
from ..._contracts.illustration import Illustration, weighted
from ..._contracts.modality import Modality
from ..._store.records import Example
from ..open_trial import OpenTrial

_DPI = 160


def scaled(signed: NDArray[Any]) -> NDArray[Any]:
    """Scale a map to the range -1 to 1. Among many features, one extreme value should not wash out the rest."""
    sizes = np.abs(signed)
    top = np.quantile(sizes, 0.995, method="higher") or sizes.max() or 1
    return np.clip(signed / top, -1, 1)


def example_of(opened: OpenTrial, index: int, signed: NDArray[Any]) -> Example:
    examples, caption = opened.annotated(index)
    ideal = scaled(examples.ideal[0] if examples.ideal else examples.regions[0] * 1.0)
    plain = opened.modality.illustrate(examples, 0)
    if plain.pictures:
        scaled_map = scaled(signed)
        input_picture = _picture(opened.modality, examples, None)
        truth_picture = _picture(opened.modality, examples, ideal)
        map_picture = _picture(opened.modality, examples, scaled_map)
        truth = Illustration(pictures=(input_picture, truth_picture), caption=caption)
        shown = Illustration(pictures=(map_picture,))
    else:
        truth = Illustration(tokens=weighted(plain.tokens, ideal.flat), caption=caption)
        shown = Illustration(tokens=weighted(plain.tokens, scaled(signed).flat))
    return Example(trial="", index=index, truth=truth, map=shown)


def _picture(modality: Modality, examples: Examples, signed: NDArray[Any] | None) -> bytes:
    """Draw an input, with a map if one is given, as a PNG. It has a palette, since leaderboards keep these in git."""
    figure = Figure(dpi=_DPI)
    axes = figure.add_axes((0, 0, 1, 1))
    figure.set_size_inches(*modality.draw(axes, examples, 0, signed))
    axes.set_axis_off()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(256 if signed is None else 32)
    file = io.BytesIO()
    picture.save(file, "PNG", optimize=True)
    return file.getvalue()
