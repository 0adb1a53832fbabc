"""The one table model, whose cells hold numbers, and its plain formats. Users' text stays text in each."""

import csv
import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from .._contracts.metric import MetricInfo
from .._scores.comparison import Rank
from .._store.records import Estimate

_BOLD = "Bold marks the best method, and any whose range of ranks is no worse."


def percent(fraction: float, digits: int = 1) -> str:
    return f"{round(100 * fraction, digits) + 0.0:.{digits}f}"  # adding 0.0 drops the sign of -0.0


def shown(value: float, metric: MetricInfo, digits: int = 1) -> str:
    """A share as a percentage, and anything else as it is."""
    return percent(value, digits) if metric.is_share else f"{value + 0.0:.{digits + 2}g}"


@dataclass(frozen=True)
class Score:
    """A metric's value, with the ends of its 95% interval if those are shown."""

    value: float
    metric: MetricInfo
    ends: tuple[float, float] | None = None

    @classmethod
    def of(cls, estimate: Estimate | None, metric: MetricInfo, *, interval: bool = True) -> Self | None:
        if estimate is None:
            return None
        if not interval or estimate.low is None or estimate.high is None:
            return cls(estimate.mean, metric)
        return cls(estimate.mean, metric, (estimate.low, estimate.high))


@dataclass(frozen=True)
class Place:
    """A range of ranks."""

    rank: Rank
    out_of: int
    by_score: float
    """The place by score alone."""


@dataclass(frozen=True)
class Number:
    """One that is no score, such as a cost."""

    value: float
    format: str


Value = str | bool | Score | Place | Number | None
"""None is a missing value, and shows as a dash."""


@dataclass(frozen=True)
class Cell:
    value: Value
    link: str | None = None
    """An address from the site's root. Only the site follows it."""
    bold: bool = False
    """Marks a leader."""
    remark: str = ""

    @property
    def pieces(self) -> tuple[str, str]:
        """What it says, and what follows that in smaller type. Every view's intervals and ranks are written here."""
        match self.value:
            case Score(value, metric, (low, high)):
                return shown(value, metric), f"({shown(low, metric)}, {shown(high, metric)})"
            case Score(value, metric):
                return shown(value, metric), self.remark
            case Place((best, worst), out_of):
                return str(best) if best == worst else f"{best}-{worst}", f"of {out_of}"
            case Number(value, spec):
                return format(value, spec), self.remark
            case bool(answer):
                return "yes" if answer else "no", self.remark
            case text:
                return "-" if text is None else str(text), self.remark

    @property
    def text(self) -> str:
        return printable(" ".join(filter(None, self.pieces)))


Row = Sequence[Cell | Value]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    """A heading may have two lines, which only LaTeX keeps apart."""
    rows: Sequence[Row]
    title: str = ""
    notes: Sequence[str] = ()
    left: int = 1
    """How many columns, from the left, hold words rather than numbers."""
    rule_before: int | None = None
    """The row at which the controls begin."""
    group_starts: Sequence[int] = ()
    """In a table of several tasks, the row at which each begins. Pages and LaTeX draw a line above it."""

    @cached_property
    def cells(self) -> list[list[Cell]]:
        return [[each if isinstance(each, Cell) else Cell(each) for each in row] for row in self.rows]

    @property
    def notes_with_bold(self) -> Sequence[str]:
        """For the formats that have bold type."""
        return [*self.notes, _BOLD] if any(cell.bold for row in self.cells for cell in row) else self.notes

    def in_pieces(self, most: int) -> list[Self]:
        """Each repeats the first column, and has at most so many others. The last has the notes."""
        starts = range(1, len(self.header), most)
        return [
            replace(
                self,
                header=[self.header[0], *self.header[start : start + most]],
                rows=[[row[0], *row[start : start + most]] for row in self.rows],
                title=self.title if start == 1 else "",
                notes=self.notes if start == starts[-1] else (),
                left=self.left if start == 1 else 1,
            )
            for start in starts
        ]

    def text(self) -> str:
        grid = [list(map(printable, self.header)), *([cell.text for cell in row] for row in self.cells)]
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
        def written(cell: Cell) -> str:
            return f"**{markdown_text(cell.text)}**" if cell.bold else markdown_text(cell.text)

        alignment = [":--" if column < self.left else "--:" for column in range(len(self.header))]
        rows = [[*map(markdown_text, self.header)], alignment, *([*map(written, row)] for row in self.cells)]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        title = [f"**{markdown_text(self.title)}**"] if self.title else []
        return "\n\n".join([*title, grid, *map(markdown_text, self.notes_with_bold)])

    def csv(self) -> str:
        """Each number has a column of its own, and scores are fractions."""
        header: list[str] = []
        rows: list[list[object]] = [[] for _ in self.cells]
        for column, heading in enumerate(self.header):
            fields = [_fields(row[column].value) for row in self.cells]
            suffixes = list(dict.fromkeys(suffix for each in fields for suffix in each)) or [""]
            header += [printable(heading) + suffix for suffix in suffixes]
            for row, each in zip(rows, fields, strict=True):
                row += [rounded(each.get(suffix)) for suffix in suffixes]
        return _csv([header, *rows])


def _fields(value: Value) -> dict[str, object]:
    """By the ending of each one's heading."""
    match value:
        case Score(mean, _, (low, high)):
            return {"": mean, " low": low, " high": high}
        case Score(number) | Number(number):
            return {"": number}
        case Place((best, worst), out_of):
            return {" best": best, " worst": worst, " out of": out_of}
        case _:
            return {} if value in (None, "") else {"": value}


def as_csv(records: Sequence[dict[str, object]]) -> str:
    """With a column for each key that any record has."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    return _csv([keys, *([record.get(key) for key in keys] for record in records)])


def _csv(rows: Sequence[Sequence[object]]) -> str:
    csv.writer(out := io.StringIO(), lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return out.getvalue()


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def rounded(value: Any) -> Any:
    """So that published files are the same on every machine."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return round(value, 5) + 0.0 if isinstance(value, float) else value


def printable(text: str) -> str:
    """On one line, and free of the codes that a terminal obeys."""
    return "".join(character if character.isprintable() else " " for character in text)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", html.escape(printable(text), quote=False))
