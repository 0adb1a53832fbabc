"""An image, or its signed map, as a panel of a figure."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from attribution_benchmark.data import Examples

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
    for tag, mask in (examples.tags[position] if examples.tags and signed is None else {}).items():
        if mask.any():
            top, left = np.argwhere(mask).min(0).tolist()
            halo = [withStroke(linewidth=1.5, foreground="black")]
            axes.text(left + 0.5, top + 1, tag, va="top", size=5.5, color="white", path_effects=halo)
    axes.set(**limits)
    return _INCHES, _INCHES
