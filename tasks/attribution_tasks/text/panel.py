"""A text, with its words coloured by a signed map, as a panel of a figure."""

from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

_COLUMNS, _POINTS = 44, 6
_WIDTH = (_COLUMNS + 1) * 0.602 * _POINTS / 72  # a letter of DejaVu Sans Mono is 0.602 of its size wide
_LINE_HEIGHT = 0.125


def draw(axes: Axes, tokens: Sequence[Any], signed: NDArray[Any] | None) -> tuple[float, float]:
    line = column = 0
    for at, token in enumerate(tokens):
        text = (f"{token.text} [{token.tag}]" if token.tag and signed is None else token.text)[:_COLUMNS]
        if column + len(text) > _COLUMNS:
            line, column = line + 1, 0
        value = 0 if signed is None else float(signed[at])
        box: dict[str, Any] = {
            "facecolor": colormaps["RdBu_r"]((value + 1) / 2) if abs(value) > 0.02 else "none",
            "edgecolor": "none" if token.role == "other" else "black",
            "linestyle": "-" if token.role == "region" else "--",
        }
        axes.add_patch(Rectangle((column - 0.3, line - 0.45), len(text) + 0.6, 0.9, linewidth=0.7, **box))
        font: dict[str, Any] = {"family": "DejaVu Sans Mono", "size": _POINTS, "va": "baseline", "parse_math": False}
        axes.text(column, line + 0.22, text, color="white" if abs(value) > 0.6 else "black", **font)
        column += len(text) + 1
    axes.set(xlim=(-0.5, _COLUMNS + 0.5), ylim=(line + 0.6, -0.6))
    return _WIDTH, _LINE_HEIGHT * (line + 1.2)
