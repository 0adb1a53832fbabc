"""Some illustrated inputs as one matplotlib figure."""

import io
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imread

from .._contracts.illustration import Illustration, Token
from .table import printable

Cell = tuple[str, Illustration]
"""An illustration under its caption."""
_WIDTH, _LINE_HEIGHT, _CHARACTERS_A_LINE = 9.0, 0.24, 120
_OUTLINES = {"region": "#00a352", "noncorrelating": "#3c8cff", "other": "none"}
_KEY = "Green outlines the region that the model must use; blue, one that says nothing of the label."


class Sheet(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows plain figures only once pyplot has been imported."""
        self.savefig(file := io.BytesIO(), format="png", dpi=100)
        return file.getvalue()


def sheet(title: str, cells: Sequence[Cell]) -> Figure:
    cells = [("\n".join(filter(None, [caption, each.caption])), each) for caption, each in cells]
    figure = _pictures(cells) if cells[0][1].pictures else _words(cells)
    figure.suptitle(f"{title}\n{_KEY}", fontsize=10, parse_math=False)
    return figure


def _pictures(cells: Sequence[Cell]) -> Figure:
    pictures = [[imread(io.BytesIO(each)) for each in illustration.pictures] for _, illustration in cells]
    height, width = pictures[0][0].shape[:2]
    count = len(pictures[0])
    across = min(max(round(4 * height / width / count), 1), len(cells))
    down = -(-len(cells) // across)
    side = min(_WIDTH / across / count, 2.4 * width / height)
    caption_lines = 1 + _filled(cells[0][0], _CHARACTERS_A_LINE // across).count("\n")
    figure = Sheet(
        figsize=(_WIDTH, down * (side * height / width + 0.3 + 0.18 * caption_lines) + 0.6), layout="constrained"
    )
    for part, (caption, _), panels in zip(
        figure.subfigures(down, across, squeeze=False).flat, cells, pictures, strict=False
    ):
        part.suptitle(_filled(caption, _CHARACTERS_A_LINE // across), fontsize=9, parse_math=False)
        for axes, panel in zip(part.subplots(1, count, squeeze=False)[0], panels, strict=True):
            axes.imshow(panel)
            axes.set_axis_off()
    return figure


def _words(cells: Sequence[Cell]) -> Figure:
    placed = [_wrapped(illustration.tokens) for _, illustration in cells]
    lines = [each[-1][0] + 1 for each in placed]
    figure = Sheet(
        figsize=(_WIDTH, _LINE_HEIGHT * sum(lines) + (0.65 if cells[0][1].caption else 0.45) * len(cells) + 0.6),
        layout="constrained",
    )
    panels = figure.subplots(len(cells), squeeze=False, height_ratios=lines)[:, 0]
    for axes, (caption, _), tokens, count in zip(panels, cells, placed, lines, strict=True):
        axes.set(xlim=(0, _CHARACTERS_A_LINE), ylim=(count - 0.5, -0.5))
        axes.set_axis_off()
        axes.set_title(_filled(caption, _CHARACTERS_A_LINE + 15), fontsize=9, loc="left", parse_math=False)
        for line, column, token in tokens:
            _write(axes, line, column, token)
    return figure


def _filled(caption: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width) for line in caption.splitlines())


def _wrapped(tokens: Sequence[Token]) -> list[tuple[int, int, Token]]:
    """Each token with its line and column."""
    placed, line, column = [], 0, 0
    for token in tokens:
        if column and column + len(_text(token)) > _CHARACTERS_A_LINE:
            line, column = line + 1, 0
        placed.append((line, column, token))
        column += len(_text(token)) + 1
    return placed


def _text(token: Token) -> str:
    return printable(f"{token.text} [{token.tag}]" if token.tag else token.text)


def _write(axes: Axes, line: int, column: int, token: Token) -> None:
    box = {"facecolor": (1, 0.55, 0, token.weight or 0), "edgecolor": _OUTLINES[token.role], "pad": 1.5}
    style = {"family": "monospace", "size": 8.5}
    axes.text(column, line, _text(token), style, va="center", bbox=box, parse_math=False, in_layout=False)
