"""A run's figures. Names are users' text, so nothing in them is read as mathematics."""

import io
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imread

from .._base import registry
from .._contracts.illustration import Illustration
from .._contracts.task import Band, Plot
from .._scores.standings import TaskStandings
from .._store.records import TrialResult
from .trial_tables import scale, trial_values

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#777777"
_IDEAL = "#2e9e5b"
PRINT_DPI = 250
_Values = Mapping[str, Any]
"""One trial, as `trial_values` gives it."""
styled = matplotlib.rc_context(
    {
        "text.parse_math": False,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    }
)


@styled
def as_file(figure: Figure, kind: str, dpi: int = 110) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()


@styled
def ranking_figure(standings: TaskStandings) -> Figure:
    """Plot each method's headline score, overall and in each part of the task."""
    rows = standings.scored
    metric = standings.metric
    factor = 100 if metric.is_share else 1
    chances = [(None, standings.chance[metric.name]), *standings.parts.items()]
    figure = Figure(figsize=(2.4 + 1.5 * max(len(chances), 2), 1.1 + 0.26 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(chances), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (part, chance) in zip(panels, chances, strict=True):
        for y, row in enumerate(rows):
            estimate = row.score if part is None else row.parts.get(part)
            if estimate:
                colour = GREY if row.control else COLOURS[0]
                axes.plot(factor * estimate.mean, y, "o", color=colour, markersize=5)
                if part is None and estimate.low is not None and estimate.high is not None:
                    axes.hlines(y, factor * estimate.low, factor * estimate.high, color=colour)
        axes.axvline(factor * chance, color=GREY, linestyle="--", linewidth=1)
        axes.set_title(part or "all")
        axes.grid(axis="y", alpha=0.25)
    panels[0].set_yticks(range(len(rows)), [row.label for row in rows])
    panels[0].invert_yaxis()
    title = metric.title or metric.name
    if metric.is_share:
        title += " (%)"
    figure.supxlabel(f"{standings.task.name}: {title}. Controls are grey; the dashed line is chance.", fontsize=9)
    return figure


@styled
def study_figure(task: str, plot: Plot, rows: Mapping[str, Sequence[TrialResult]]) -> Figure | None:
    """Draw a grid of plots, methods by manipulations. Return None if no trial has the plot's values."""
    usable = {}
    all_trials = []
    for name, trials in rows.items():
        with_values = [values for values in map(trial_values, trials) if _has_values(values, plot)]
        if with_values:
            usable[name] = with_values
            all_trials += with_values
    if not usable:
        return None
    columns = list(dict.fromkeys(trial["manipulation"] for trial in all_trials))
    # A factor's levels are spaced evenly: beta's crowd towards 1.
    levels = None
    if any(plot.x in trial.factors for trials in rows.values() for trial in trials):
        levels = sorted({trial[plot.x] for trial in all_trials})

    width = max(2.2 * len(columns), 5.6)
    height = max(1.6 * len(usable), 2.6)
    figure = Figure(figsize=(width + 0.7, height + 1.2), layout="constrained")
    grid = figure.subplots(len(usable), len(columns), sharex=True, sharey=True, squeeze=False)
    for panels, (name, points) in zip(grid, usable.items(), strict=True):
        panels[0].set_ylabel(f"{name}\n{plot.y_label}".strip())
        for axes, column in zip(panels, columns, strict=True):
            _panel(axes, plot, [point for point in points if point["manipulation"] == column], levels)
    for top, bottom, column in zip(grid[0], grid[-1], columns, strict=True):
        top.set_title(column)
        bottom.set_xlabel(plot.x_label, fontsize=8)
        if levels:
            bottom.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])

    entries = {}  # one for each label, however many panels have it
    for axes in grid.flat:
        handles, labels = axes.get_legend_handles_labels()
        for handle, label in zip(handles, labels, strict=True):
            entries[label] = handle
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=len(entries), frameon=False)
    figure.suptitle(f"{task}: {plot.title}")
    return figure


def _has_values(trial: _Values, plot: Plot) -> bool:
    return trial.get(plot.x) is not None and trial.get(plot.y) is not None


def _panel(axes: Axes, plot: Plot, trials: Sequence[_Values], levels: Sequence[float] | None) -> None:
    factor = scale(plot.y_label)

    def x_of(trial: _Values) -> float:
        x = trial[plot.x]
        return levels.index(x) if levels else x * scale(plot.x_label)

    def line(members: Sequence[_Values], name: str, **style: Any) -> None:
        points = defaultdict(list)
        for trial in members:
            if trial.get(name) is not None:
                points[x_of(trial)].append(trial[name] * factor)
        if points:
            axes.plot(sorted(points), [fmean(points[x]) for x in sorted(points)], **style)

    series = defaultdict(list)
    for trial in trials:
        series[trial.get(plot.series or "")].append(trial)
    for number, (name, members) in enumerate(sorted(series.items(), key=lambda item: str(item[0]))):
        colour = COLOURS[number % len(COLOURS)]
        faces = [colour if trial["certified"] else "white" for trial in members]
        ys = [trial[plot.y] * factor for trial in members]
        xs = [x_of(trial) for trial in members]
        axes.scatter(xs, ys, s=14, facecolors=faces, edgecolors=colour, zorder=3, clip_on=False)
        if plot.series:
            line(members, plot.y, color=colour, linewidth=1.2, label=str(name) if 1 < len(series) <= 6 else None)
    if not all(trial["certified"] for trial in trials):
        axes.scatter([], [], s=14, facecolors="white", edgecolors=GREY, label="not certified")
    metric = plot.y.removesuffix("_present").removesuffix("_absent")
    line(trials, f"{metric}_chance", color=GREY, linestyle="--", linewidth=1, label="chance")

    if plot.reference == "ideal":
        axes.axhline(100, color=_IDEAL, linewidth=1, label="ideal")
    elif plot.reference == "best":
        line(trials, f"best_{plot.y}", color=_IDEAL, linestyle=":", label="best achievable")
    elif plot.reference in registry.entries("band"):
        band: Band = registry.load("band", plot.reference)
        for trial in trials:
            ends = band.ends(trial["accuracy"], trial[plot.x])
            if ends:
                low = factor * ends[0] - 1
                high = factor * ends[1] + 1
                axes.vlines(x_of(trial), low, high, color=_IDEAL, alpha=0.2, linewidth=10, label=band.label)
    if plot.reference:
        axes.set_ylim(0, 105)


@styled
def portrait_figure(portraits: Mapping[str, Illustration]) -> Figure:
    rows = math.ceil(len(portraits) / 3)
    figure = Figure(figsize=(8.4, 2.9 * rows), layout="constrained")
    panels = figure.subplots(rows, 3, squeeze=False).ravel()
    for axes in panels:
        axes.set_axis_off()
    for axes, (name, portrait) in zip(panels, portraits.items(), strict=False):
        axes.imshow(imread(io.BytesIO(portrait.pictures[0])))
        axes.set_title(name)
    return figure
