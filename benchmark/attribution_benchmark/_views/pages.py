"""HTML, for the report, the site and notebooks. Templates escape everything but tables and words, which do so here."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .._base.text import printable
from .._contracts.illustration import Token
from .._scores.divisions import CAPS
from .._store.row_name import RowName
from .table import Cell, Place, Table, shown
from .wording import CONTROL

_LONGEST_UNBROKEN = 24


def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals |= {"caps": CAPS, "control_definition": CONTROL}
    made.filters |= {
        "table": as_html,
        "grid": _grid,
        "words": _words,
        "png": lambda content: f"data:image/png;base64,{b64encode(content).decode()}",
        "shown": shown,
    }
    return made


def render(template: str, **values: Any) -> bytes:
    return environment().get_template(template).render(**values).encode()


def as_html(table: Table) -> Markup:
    """Return a table as HTML, with its title and its notes."""
    title = f'<p class="title">{escape(table.title)}</p>' if table.title else ""
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in table.notes_with_bold)
    return Markup(f"{title}{_grid(table)}{notes}")


def _grid(table: Table, root: str | None = None) -> Markup:
    """Return a table's cells as HTML.

    Cells link only if the path to the site's `root` is given. The controls have a body of their own.
    """

    spans = _row_spans(table)

    def side(column: int) -> str:
        return ' style="text-align:left"' if column < table.left else ""

    def row(number: int) -> str:
        cells = table.cells[number]
        written = []
        if number in spans:
            span = f' rowspan="{spans[number]}"' if spans[number] > 1 else ""
            written.append(f'<th scope="row"{span}{side(0)}>{_cell(cells[0], root)}</th>')
        for column, cell in enumerate(cells[1:], 1):
            kind = ' class="rank"' if isinstance(cell.value, Place) else side(column)
            if isinstance(cell.value, str | RowName) and len(str(cell.value)) > _LONGEST_UNBROKEN:
                kind += ' class="sentence"'
            written.append(f"<td{kind}>{_cell(cell, root)}</td>")
        start = '<tr class="group">' if number and number in table.group_starts else "<tr>"
        return f"{start}{''.join(written)}</tr>\n"

    head = ""
    for column, heading in enumerate(table.header):
        head += f'<th scope="col"{side(column)}>{escape(printable(heading))}</th>'
    rule = len(table.rows) if table.rule_before is None else table.rule_before
    methods = "".join(map(row, range(rule)))
    controls = "".join(map(row, range(rule, len(table.rows))))
    return Markup(
        f'<div class="scroll" role="region" aria-label="{escape(table.title)}" tabindex="0"><table>\n'
        f'<thead><tr>{head}</tr></thead>\n<tbody>\n{methods}</tbody><tbody class="controls">\n{controls}</tbody>'
        "</table></div>"
    )


def _row_spans(table: Table) -> dict[int, int]:
    """Return how many rows each first cell covers. In a table of groups, it covers the blank ones below it."""
    spans: dict[int, int] = {}
    start = 0
    for number, cells in enumerate(table.cells):
        if number and table.group_starts and cells[0].value == "":
            spans[start] += 1
        else:
            start = number
            spans[start] = 1
    return spans


def _cell(cell: Cell, root: str | None) -> str:
    written, small = map(escape, cell.pieces)
    if cell.bold:
        written = f"<strong>{written}</strong>"
    if cell.link and root is not None:
        written = f'<a href="{escape(root + cell.link)}">{written}</a>'
    if isinstance(cell.value, Place):
        written = _rank_bar(cell.value) + written
    return f"{written} <small>{small}</small>" if small else written


def _rank_bar(place: Place) -> str:
    best, worst = place.rank

    def percent_of_bar(places: float) -> float:
        return round(100 * places / place.out_of, 1)

    start = percent_of_bar(best - 1)
    length = percent_of_bar(worst - best + 1)
    dot = percent_of_bar(place.by_score - 0.5)
    bar = f'<i style="left:{start}%;width:{length}%"></i><b style="left:{dot}%"></b>'
    return f'<span class="range" aria-hidden="true">{bar}</span>'


def _words(tokens: Sequence[Token]) -> Markup:
    return Markup(f'<p class="words">{" ".join(map(_word, tokens))}</p>')


def _word(token: Token) -> str:
    look = token.look
    written = escape(token.text)
    styles = [f"background:{look.fill};color:{look.ink}"] if look.fill else []
    if look.outline:
        styles.append(f"outline-style:{look.outline}")
    if styles:
        written = f'<span class="{token.role}" style="{";".join(styles)}">{written}</span>'
    return f"{written}<sup>{escape(token.tag)}</sup>" if token.tag else written
