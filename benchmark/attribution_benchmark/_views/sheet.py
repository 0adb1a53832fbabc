"""Figures of inputs with their maps: a sheet of illustrations, and methods side by side."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import imread
from numpy.typing import NDArray

from .._base.text import printable
from .._contracts.examples import Examples
from .._contracts.illustration import Illustration
from .._contracts.modality import Modality
from .wording import illustration_key

Captioned = tuple[str, Illustration]
_CHARACTERS_A_LINE = 120

# A sheet's lengths, in inches.
_WIDTH = 9.0
_MARGIN = 0.2
_TITLE_HEIGHT = 0.6
_CAPTION_LINE = 0.17

# The lengths of methods side by side, in inches.
_GAP = 0.06
_CAPTION = 0.17
_HEADING_LINE = 0.14
_KEY_HEIGHT = 0.5
_KEY_WIDTH = 2.4

_TEXT: dict[str, Any] = {"ha": "center", "parse_math": False}


class Sheet(Figure):
    def _repr_png_(self) -> bytes:
        """Draw the figure for a notebook, which shows plain figures only once pyplot has been imported."""
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=100)
        return file.getvalue()


def sheet(title: str, cells: Sequence[Captioned], key: str | None = None) -> Figure:
    captioned = []
    for caption, illustration in cells:
        lines = [line for line in (caption, illustration.caption) if line]
        captioned.append(("\n".join(lines), illustration))
    _, first = captioned[0]
    figure = _pictures(captioned) if first.pictures else _words(captioned)
    heading = _filled(f"{title}\n{key or illustration_key(first)}", _CHARACTERS_A_LINE)
    figure.suptitle(heading, fontsize=10, parse_math=False)
    return figure


def _pictures(cells: Sequence[Captioned]) -> Figure:
    pictures = []
    for _, illustration in cells:
        pictures.append([imread(io.BytesIO(png)) for png in illustration.pictures])
    height, width = pictures[0][0].shape[:2]
    count = len(pictures[0])
    across = min(max(round(4 * height / width / count), 1), len(cells))
    down = math.ceil(len(cells) / across)
    side = min(_WIDTH / across / count, 2.4 * width / height)
    caption_width = _CHARACTERS_A_LINE // across
    caption_lines = 1 + _filled(cells[0][0], caption_width).count("\n")
    row_height = side * height / width + 0.3 + 0.18 * caption_lines
    figure = Sheet(figsize=(_WIDTH, down * row_height + 0.6), layout="constrained")
    parts = figure.subfigures(down, across, squeeze=False).flat
    for part, (caption, _), panels in zip(parts, cells, pictures, strict=False):
        part.suptitle(_filled(caption, caption_width), fontsize=9, parse_math=False)
        for axes, panel in zip(part.subplots(1, count, squeeze=False)[0], panels, strict=True):
            axes.imshow(panel)
            axes.set_axis_off()
    return figure


def _words(cells: Sequence[Captioned]) -> Figure:
    """Draw texts one below another. The figure is laid out in inches, so that each word fits its box."""
    figure = Sheet()
    placed = []
    height = _TITLE_HEIGHT
    for caption, illustration in cells:
        axes = figure.add_axes((0, 0, 1, 1))
        wide, tall = illustration.draw_words(axes, columns=_CHARACTERS_A_LINE, points=8.5)
        title = _filled(caption, _CHARACTERS_A_LINE + 10)
        axes.set_title(title, fontsize=9, loc="left", pad=3, parse_math=False)
        axes.set_axis_off()
        height += _CAPTION_LINE * (title.count("\n") + 2) + tall
        placed.append((axes, height, wide, tall))
    height += _MARGIN
    figure.set_size_inches(_WIDTH, height)
    for axes, bottom, wide, tall in placed:
        axes.set_position((_MARGIN / _WIDTH, 1 - bottom / height, wide / _WIDTH, tall / height))
    return figure


def _filled(caption: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width) for line in caption.splitlines())


@dataclass(frozen=True)
class Line:
    """One input, and for each method its signed map and the words under that."""

    examples: Examples
    caption: str
    maps: Mapping[str, tuple[NDArray[Any], str]]


def side_by_side(modality: Modality, lines: Sequence[Line]) -> Figure:
    """Draw each input beside every method's map of it.

    The figure is laid out in inches, so that its type has the same size whatever it holds.
    """
    figure = Sheet()
    grid = []
    panel_widths = []
    row_heights = []
    for line in lines:
        row = [_panel(figure, modality, line.examples, None, line.caption)]
        for signed, caption in line.maps.values():
            row.append(_panel(figure, modality, line.examples, signed, caption))
        grid.append(row)
        panel_widths += [wide for _, (wide, _) in row]
        row_heights.append(max(tall for _, (_, tall) in row) + _CAPTION + _GAP)

    column_width = max(panel_widths)
    headings = [textwrap.fill(printable(name), round(column_width * 15)) for name in ("Input", *lines[0].maps)]
    headings_height = _HEADING_LINE * max(heading.count("\n") + 1 for heading in headings) + _GAP
    grid_width = len(headings) * (column_width + _GAP) + _GAP
    width = max(grid_width, _KEY_WIDTH + 0.9)
    height = headings_height + sum(row_heights) + _KEY_HEIGHT + _GAP
    figure.set_size_inches(width, height)

    top = height - headings_height
    for row, row_height in zip(grid, row_heights, strict=True):
        for column, (axes, (wide, tall)) in enumerate(row):
            left = (width - grid_width) / 2 + _GAP + column * (column_width + _GAP)
            axes.set_position((left / width, (top - tall) / height, wide / width, tall / height))
        top -= row_height
    for (axes, _), heading in zip(grid[0], headings, strict=True):
        axes.set_title(heading, size=8, pad=3, **_TEXT)
    _key(figure, dashed=any(line.examples.noncorrelating is not None for line in lines))
    return figure


def _panel(
    figure: Figure, modality: Modality, examples: Examples, signed: NDArray[Any] | None, caption: str
) -> tuple[Axes, tuple[float, float]]:
    axes = figure.add_axes((0, 0, 1, 1))
    size = modality.draw(axes, examples, 0, signed)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(color="#bbbbbb", linewidth=0.4)
    axes.set_xlabel(caption, size=7, labelpad=2, **_TEXT)
    return axes, size


def _key(figure: Figure, *, dashed: bool) -> None:
    width, height = figure.get_size_inches()
    axes = figure.add_axes(((1 - _KEY_WIDTH / width) / 2, 0.42 / height, _KEY_WIDTH / width, 0.07 / height))
    bar = figure.colorbar(ScalarMappable(Normalize(-1, 1), "RdBu_r"), axes, orientation="horizontal")
    bar.set_ticks([-1, 0, 1], labels=["against the class", "0", "for the class"], size=6.5)
    axes.tick_params(length=2, width=0.4, pad=1)
    axes.spines[:].set(linewidth=0.4)
    outlines = "Solid outline: the effective region."
    if dashed:
        outlines += " Dashed: unrelated to the label."
    figure.text(0.5, 0.08 / height, outlines, size=6.5, **_TEXT)
