"""A series and its map, a channel to a line, with the region outlined."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from attribution_benchmark.data import Illustration

_MOST_CHANNELS = 6


def illustrate(
    values: NDArray[Any], names: Sequence[str], region: NDArray[Any], heat: NDArray[Any] | None
) -> Illustration:
    shown = _channels_to_show(region, heat)
    figures = [_figure(values, "#1c2127", names, region, shown)]
    if heat is not None:
        figures.append(_figure(heat, "#d55e00", names, region, shown))
    return Illustration.of_figures(*figures)


def _figure(
    values: NDArray[Any], colour: str, names: Sequence[str], region: NDArray[Any], shown: Sequence[int]
) -> Figure:
    figure = Figure(figsize=(2.8, max(0.6 * len(shown), 1.4)), layout="constrained")
    panels = figure.subplots(len(shown), sharey=True, squeeze=False)[:, 0]
    for axes, channel in zip(panels, shown, strict=True):
        axes.plot(values[:, channel], color=colour, linewidth=0.9)
        for start, stop in _stretches(region[:, channel]):
            axes.axvspan(start, stop, color="#00a352", fill=False)
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(names[channel][:10], fontsize=7, parse_math=False)
    return figure


def draw(
    axes: Axes, values: NDArray[Any], names: Sequence[str], region: NDArray[Any], signed: NDArray[Any] | None
) -> tuple[float, float]:
    """Draw a panel of a figure: each channel's curve, on a band that its map colours."""
    shown = _channels_to_show(region, None if signed is None else abs(signed))
    if signed is not None:
        axes.imshow(signed[:, shown].T, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="none")
    for row, channel in enumerate(shown):
        centred = values[:, channel] - values[:, channel].mean()
        amplitude = abs(centred).max() or 1
        axes.plot(row - 0.4 * centred / amplitude, color="#1c2127", linewidth=0.5)
        axes.text(0, row - 0.45, names[channel][:16], va="top", size=5.5, parse_math=False)
        for start, stop in _stretches(region[:, channel]):
            axes.add_patch(Rectangle((start, row - 0.48), stop - start, 0.96, fill=False, linewidth=0.8))
    axes.set(xlim=(-0.5, len(values) - 0.5), ylim=(len(shown) - 0.5, -0.5))
    return 1.7, max(0.32 * len(shown), 0.6)


def _channels_to_show(region: NDArray[Any], heat: NDArray[Any] | None) -> list[int]:
    """Choose among many channels: first those with the effective region, and then those with the most attribution."""
    interest = np.zeros(region.shape[1]) if heat is None else heat.sum(0)
    by_priority = np.lexsort((-interest, ~region.any(0)))
    return sorted(by_priority[:_MOST_CHANNELS].tolist())


def _stretches(mask: NDArray[Any]) -> NDArray[Any]:
    """Return where each run of true steps starts and stops, on the axis."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges.reshape(-1, 2) - 0.5
