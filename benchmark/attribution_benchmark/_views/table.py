"""A table of plain text cells, and the formats in which it is written. Text stays text in each."""

import csv
import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    notes: Sequence[str] = ()
    left: int = 1
    """How many columns, from the left, hold words rather than numbers."""
    rule_before: int | None = None
    """The row at which the controls begin."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """The row and the column of each cell that marks a leader in LaTeX."""

    def text(self) -> str:
        grid = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if column < self.left else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in grid
        ]
        rule = "-" * (sum(widths) + 2 * len(widths) - 2)
        if self.rule_before:
            lines.insert(self.rule_before + 1, rule)
        title = [printable(self.title)] if self.title else []
        return "\n".join([*title, lines[0], rule, *lines[1:], *map(printable, self.notes)])

    def markdown(self) -> str:
        alignment = [":--" if column < self.left else "--:" for column in range(len(self.header))]
        rows = [[*map(markdown_text, self.header)], alignment, *([*map(markdown_text, row)] for row in self.rows)]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        title = [f"**{markdown_text(self.title)}**"] if self.title else []
        return "\n\n".join([*title, grid, *map(markdown_text, self.notes)])

    def html(self) -> str:
        def cells(row: Sequence[str], tag: str) -> str:
            sides = ["left" if column < self.left else "right" for column in range(len(row))]
            pairs = zip(sides, row, strict=True)
            return "".join(f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>' for side, cell in pairs)

        body = "".join(
            f"<tr{' class=rule' if number == self.rule_before else ''}>{cells(row, 'td')}</tr>"
            for number, row in enumerate(self.rows)
        )
        title = f'<p class="title">{html.escape(self.title)}</p>' if self.title else ""
        grid = f"<table><thead><tr>{cells(self.header, 'th')}</tr></thead><tbody>{body}</tbody></table>"
        notes = "".join(f'<p class="note">{html.escape(note)}</p>' for note in self.notes)
        return f'{title}<div class="scroll">{grid}</div>{notes}'


def as_csv(rows: Sequence[dict[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({key: _inert(value) for key, value in row.items()})
    return out.getvalue()


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def printable(text: str) -> str:
    """On one line, and free of the codes that a terminal obeys."""
    return "".join(character if character.isprintable() else " " for character in text)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", html.escape(printable(text), quote=False))
