"""The contract of a modality: a kind of input."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._base import registry
from .examples import Examples
from .given_model import GivenModel
from .illustration import Illustration, Token, colour_of, weighted
from .method import InputForm
from .task import Task
from .task_file import TaskFile

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DPI = 160


class Modality(InputForm):
    """A kind of input. A package registers an instance under `attribution_benchmark.modalities`.

    Every member has a default that suits a row of features. The docstring's first line is what
    `benchmark list` prints.
    """

    controls: tuple[str, ...] = ()
    """The registered controls that run on its tasks, beside those whose role is "chance" or "truth"."""

    def metrics(self, provides: frozenset[str]) -> tuple[str, ...]:
        """Name the registered metrics to measure on any of its tasks whose models provide these things."""
        return ()

    def probes(self) -> Mapping[str, Task]:
        """Give the tasks on which `benchmark check` tries a method, by name. Each has one tiny trial."""
        return {}

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        """Draw one of `examples` with its region, and with a map over its features if one is given."""
        region = examples.regions[position]
        names = examples.names[position] if examples.names else [str(index) for index in range(region.size)]
        tags = examples.tags[position] if examples.tags else None
        return Illustration.of_tokens(names, region, examples.noncorrelating_at(position), heat, tags)

    def illustrate_signed(self, examples: Examples, position: int, signed: NDArray[Any]) -> Illustration:
        """Do as `illustrate`, for a map from -1 to 1 whose signs count. By default `draw` makes its picture."""
        plain = self.illustrate(examples, position)
        if plain.pictures:
            return Illustration(pictures=(plain.pictures[0], drawn_as_png(self, examples, position, signed)))
        return Illustration(tokens=weighted(plain.tokens, signed.flat))

    def draw(
        self, axes: Axes, examples: Examples, position: int, signed: NDArray[Any] | None = None
    ) -> tuple[float, float]:
        """Draw one panel of `benchmark compare` on bare matplotlib `axes`, and give its width and height in inches.

        `signed` is a map over the input's features, from -1 to 1, for the colours of `RdBu_r`. Without it, the panel
        shows the input. The region gets a solid outline, and the non-correlating one a dashed outline. If
        `illustrate` makes pictures and this is not overridden, the panel is its picture, which has no signs.
        """
        from matplotlib.image import imread

        heat = None if signed is None else abs(signed)
        drawn = self.illustrate(examples, position, heat)
        if not drawn.pictures:
            return _draw_bars(axes, drawn.tokens, signed)
        picture = imread(io.BytesIO(drawn.pictures[-1]))
        axes.imshow(picture)
        return 2, 2 * picture.shape[0] / picture.shape[1]

    def read_task_file(self, content: TaskFile, file: Path) -> Task | None:
        """Build the task that a user's TOML `file` describes. None means that this modality takes none."""
        return None

    def task_for_model(self, given: GivenModel) -> Task | None:
        """Build the task that tests methods on a user's model as it is. None means that this modality has none."""
        return None


def modality_named(name: str) -> Modality:
    return registry.load("modality", name)


def all_probes() -> dict[str, Task]:
    probes: dict[str, Task] = {}
    for name in sorted(registry.entries("modality")):
        probes.update(modality_named(name).probes())
    return probes


_MOST_FEATURES = 16
_LONGEST_NAME = 22
_WIDTH = 1.7
_ROW_HEIGHT = 0.125
_OUTLINES: dict[str, dict[str, Any]] = {
    "solid": {"linewidth": 0.9, "zorder": 3},
    "dashed": {"linewidth": 0.3, "linestyle": (0, (6, 6)), "edgecolor": "#999999"},
}


def _shortened(label: str) -> str:
    """Fit a label such as "name=value" beside its bar. The name is cut first, since a cut number reads as another."""
    if len(label) <= _LONGEST_NAME:
        return label
    name, equals, value = label.rpartition("=")
    room = _LONGEST_NAME - len(equals + value) - 1
    if room < 1:
        return f"{label[: _LONGEST_NAME - 1]}…"
    return f"{name[:room]}…{equals}{value}"


def drawn_as_png(modality: Modality, examples: Examples, position: int, signed: NDArray[Any] | None) -> bytes:
    """Return what `modality.draw` draws as a PNG file. It has a palette, since leaderboards keep these in git."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from PIL import Image

    figure = Figure(dpi=_DPI)
    axes = figure.add_axes((0, 0, 1, 1))
    figure.set_size_inches(*modality.draw(axes, examples, position, signed))
    axes.set_axis_off()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(256 if signed is None else 32)
    file = io.BytesIO()
    picture.save(file, "PNG", optimize=True)
    return file.getvalue()


def _draw_bars(axes: Axes, tokens: Sequence[Token], signed: Any) -> tuple[float, float]:
    """Draw one bar for each feature, and return the panel's width and height in inches.

    Of many features, those of the regions are shown, and then those with the most attribution.
    """
    from matplotlib.patches import Rectangle

    values = [0.0] * len(tokens) if signed is None else signed.ravel().tolist()
    interest = sorted(range(len(tokens)), key=lambda index: (tokens[index].role == "other", -abs(values[index])))
    shown = sorted(interest[:_MOST_FEATURES])
    for row, index in enumerate(shown):
        token = tokens[index]
        value = values[index]
        axes.text(-3.7, row, _shortened(token.text), va="center", size=6, parse_math=False)
        axes.barh(row, value, 0.7, color=colour_of(0.8 if value > 0 else -0.8))
        outline = token.look.outline
        if outline:
            axes.add_patch(Rectangle((-3.76, row - 0.48), 4.84, 0.96, fill=False, **_OUTLINES[outline]))
    if signed is not None:
        axes.axvline(0, color="#777777", linewidth=0.4)
    axes.set(xlim=(-3.8, 1.12), ylim=(len(shown) - 0.4, -0.6))
    return _WIDTH, _ROW_HEIGHT * len(shown)
