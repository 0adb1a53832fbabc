"""A look at a task's data."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.image import imread

from .._base.files import slug, write_atomically
from .._contracts.illustration import Illustration, Token
from .figures import as_file
from .sheet import sheet
from .table import printable

Shown = tuple[int, Illustration]
"""An input's class, and the input."""
_MARKS = {"solid": "[[{}]]", "dashed": "(({}))", None: "{}"}
"""A word's outline, on a terminal."""


def preview(task: str, source: str, shown: Mapping[str, Sequence[Shown]], out: Path) -> str:
    """What to print, of some inputs of each trial."""
    title, (_, first) = f"{task}: {source}", next(iter(shown.values()))[0]
    if not first.pictures:
        return _listing(title, shown, paired=first.caption is None)
    if first.caption is None:
        picture = _contact_sheet(title, shown)
    else:
        cells = [(f"{name}, class {label}", each) for name, inputs in shown.items() for label, each in inputs]
        picture = as_file(sheet(title, cells), "png")
    write_atomically(file := out / f"preview-{slug(task)}.png", picture)
    return f"{task}: wrote {file}"


def _listing(title: str, shown: Mapping[str, Sequence[Shown]], *, paired: bool) -> str:
    key = "[[This]] is the region; ((this)) says nothing of the label."
    lines = [title, f"Each input in two classes. {key}" if paired else key]
    for name, inputs in shown.items():
        lines += ["", name]
        for label, illustration in inputs:
            lines.append(_indented(" ".join(map(_marked, illustration.tokens)), f"  class {label}: "))
            lines += [_indented(illustration.caption, "")] if illustration.caption else []
    return "\n".join(lines)


def _marked(token: Token) -> str:
    return _MARKS[token.look.outline].format(f"{token.text}: {token.tag}" if token.tag else token.text)


def _indented(text: str, head: str) -> str:
    return textwrap.fill(printable(text), 110, initial_indent=head.ljust(11), subsequent_indent=" " * 11)


def _contact_sheet(title: str, shown: Mapping[str, Sequence[Shown]]) -> bytes:
    columns = max(map(len, shown.values()))
    height, width = imread(io.BytesIO(next(iter(shown.values()))[0][1].pictures[0])).shape[:2]
    stretch = (width / height) ** 0.5
    figure = Figure(
        figsize=(max(1.6 * stretch * columns, 7), (1.6 / stretch + 0.2) * len(shown) + 0.7), layout="constrained"
    )
    figure.suptitle(f"{title}\nEach input in two classes; the region is outlined in green.", parse_math=False)
    for row, (name, inputs) in zip(figure.subplots(len(shown), columns, squeeze=False), shown.items(), strict=True):
        row[0].set_ylabel(name, parse_math=False)
        for axes, (label, illustration) in zip(row, inputs, strict=False):
            axes.imshow(imread(io.BytesIO(illustration.pictures[0])))
            axes.set(xticks=[], yticks=[])
            axes.set_title(f"class {label}", fontsize=9)
    return as_file(figure, "png", dpi=130)
