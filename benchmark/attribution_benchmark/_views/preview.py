"""A look at a task's data."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.image import imread

from .._base.files import slug, write_atomically
from .._base.text import printable
from .._contracts.illustration import Illustration, Token
from .figures import as_file
from .sheet import sheet

Shown = tuple[int, Illustration]
"""An input's class, and the input."""
_MARKS = {"solid": "[[{}]]", "dashed": "(({}))", None: "{}"}
"""A word's outline, on a terminal."""


def preview(task: str, source: str, shown: Mapping[str, Sequence[Shown]], out: Path) -> str:
    """Show some inputs of each trial, and return what to print: the inputs as text, or the path of their picture."""
    title = f"{task}: {source}"
    first = _first_illustration(shown)
    if not first.pictures:
        return _listing(title, shown, paired=first.caption is None)
    if first.caption is None:
        picture = _contact_sheet(title, shown)
    else:
        cells = []
        for name, inputs in shown.items():
            cells += [(f"{name}, class {label}", illustration) for label, illustration in inputs]
        picture = as_file(sheet(title, cells), "png")
    file = out / f"preview-{slug(task)}.png"
    write_atomically(file, picture)
    return f"{task}: wrote {file}"


def _first_illustration(shown: Mapping[str, Sequence[Shown]]) -> Illustration:
    first_trial = next(iter(shown.values()))
    _, illustration = first_trial[0]
    return illustration


def _listing(title: str, shown: Mapping[str, Sequence[Shown]], *, paired: bool) -> str:
    key = "[[This]] is the region; ((this)) is unrelated to the label."
    lines = [title, f"Each input in two classes. {key}" if paired else key]
    for name, inputs in shown.items():
        lines += ["", name]
        for label, illustration in inputs:
            lines.append(_indented(" ".join(map(_marked, illustration.tokens)), f"  class {label}: "))
            if illustration.caption:
                lines.append(_indented(illustration.caption, ""))
    return "\n".join(lines)


def _marked(token: Token) -> str:
    return _MARKS[token.look.outline].format(f"{token.text}: {token.tag}" if token.tag else token.text)


def _indented(text: str, head: str) -> str:
    return textwrap.fill(printable(text), 110, initial_indent=head.ljust(11), subsequent_indent=" " * 11)


def _contact_sheet(title: str, shown: Mapping[str, Sequence[Shown]]) -> bytes:
    columns = max(map(len, shown.values()))
    first_picture = _first_illustration(shown).pictures[0]
    height, width = imread(io.BytesIO(first_picture)).shape[:2]
    stretch = (width / height) ** 0.5
    figure_width = max(1.6 * stretch * columns, 7)
    figure_height = (1.6 / stretch + 0.2) * len(shown) + 0.7
    figure = Figure(figsize=(figure_width, figure_height), layout="constrained")
    figure.suptitle(f"{title}\nEach input in two classes; the region is outlined in green.", parse_math=False)
    for row, (name, inputs) in zip(figure.subplots(len(shown), columns, squeeze=False), shown.items(), strict=True):
        row[0].set_ylabel(name, parse_math=False)
        for axes, (label, illustration) in zip(row, inputs, strict=False):
            axes.imshow(imread(io.BytesIO(illustration.pictures[0])))
            axes.set(xticks=[], yticks=[])
            axes.set_title(f"class {label}", fontsize=9)
    return as_file(figure, "png", dpi=130)
