"""A series and its map, a channel to a line, with the region outlined."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from attribution_benchmark.data import Illustration

_MOST_CHANNELS = 6


def illustrate(
    values: NDArray[Any], names: Sequence[str], region: NDArray[Any], heat: NDArray[Any] | None
) -> Illustration:
    """Of many channels, those with the region are shown, and then those with the most attribution."""
    interest = np.zeros(len(names)) if heat is None else heat.sum(0)
    shown = sorted(np.lexsort((-interest, ~region.any(0)))[:_MOST_CHANNELS].tolist())
    curves = [(values, "#1c2127"), *([] if heat is None else [(heat, "#d55e00")])]
    return Illustration.of_figures(*(_figure(each, colour, names, region, shown) for each, colour in curves))


def _figure(
    values: NDArray[Any], colour: str, names: Sequence[str], region: NDArray[Any], shown: Sequence[int]
) -> Figure:
    figure = Figure(figsize=(2.8, max(0.6 * len(shown), 1.4)), layout="constrained")
    for axes, channel in zip(figure.subplots(len(shown), sharey=True, squeeze=False)[:, 0], shown, strict=True):
        axes.plot(values[:, channel], color=colour, linewidth=0.9)
        edges = np.flatnonzero(np.diff(region[:, channel], prepend=False, append=False)).reshape(-1, 2)
        for start, stop in edges - 0.5:
            axes.axvspan(start, stop, color="#00a352", fill=False)
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(names[channel][:10], fontsize=7, parse_math=False)
    return figure
