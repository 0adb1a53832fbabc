"""How a row of features is drawn in a figure for a paper: a bar for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._core.illustration import Token

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FEATURES, _LONGEST_NAME = 16, 22
_WIDTH, _ROW_HEIGHT = 1.7, 0.125
_OUTLINES: dict[str, dict[str, Any]] = {
    "region": {"linewidth": 0.9, "zorder": 3},
    "noncorrelating": {"linewidth": 0.3, "linestyle": (0, (6, 6)), "edgecolor": "#999999"},
}


def draw_bars(axes: Axes, tokens: Sequence[Token], signed: Any) -> tuple[float, float]:
    """Of many features, those of the regions are shown, and then those with the most attribution."""
    from matplotlib import colormaps
    from matplotlib.patches import Rectangle

    values = [0.0] * len(tokens) if signed is None else signed.ravel().tolist()
    interest = sorted(range(len(tokens)), key=lambda at: (tokens[at].role == "other", -abs(values[at])))
    shown = sorted(interest[:_MOST_FEATURES])
    for row, at in enumerate(shown):
        axes.text(-3.7, row, tokens[at].text[:_LONGEST_NAME], va="center", size=6, parse_math=False)
        axes.barh(row, values[at], 0.7, color=colormaps["RdBu_r"](0.9 if values[at] > 0 else 0.1))
        if tokens[at].role != "other":
            axes.add_patch(Rectangle((-3.76, row - 0.48), 4.84, 0.96, fill=False, **_OUTLINES[tokens[at].role]))
    if signed is not None:
        axes.axvline(0, color="#777777", linewidth=0.4)
    axes.set(xlim=(-3.8, 1.12), ylim=(len(shown) - 0.4, -0.6))
    return _WIDTH, _ROW_HEIGHT * len(shown)
