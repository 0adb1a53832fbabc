"""The one table model, whose cells hold numbers, and its plain formats. Users' text stays text in each."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

from .._base.text import printable
from .._contracts.metric import MetricInfo
from .._scores.comparison import Rank
from .._store.records import Estimate
from .._store.row_name import RowName

_BOLD = "Bold marks the best method, and any whose rank interval is no worse, unless it reaches the last place."
_UNITS = "scores: fractions; passes: forward passes per input; fit_passes: forward passes per model"
_SMALLEST_P = 0.001


def percent(fraction: float, digits: int = 1) -> str:
    return f"{round(100 * fraction, digits) + 0.0:.{digits}f}"  # adding 0.0 drops the sign of -0.0


def shown(value: float, metric: MetricInfo, digits: int = 1) -> str:
    """Format a metric's value: a share as a percentage, and anything else as it is."""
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
    """A number that is not a score, such as a cost."""

    value: float
    format: str
    unit: str = ""
    """For the heading of its CSV column."""


@dataclass(frozen=True)
class Passes:
    """A method's cost in forward passes: for one input, and for fitting to one model."""

    per_input: float
    to_fit: float = 0


@dataclass(frozen=True)
class PValue:
    value: float


Value = str | RowName | bool | Score | Place | Number | Passes | PValue | None
"""None is a missing value, and shows as a dash."""


@dataclass(frozen=True)
class Cell:
    value: Value
    link: str | None = None
    """An address, from the root of the site or of the Markdown files. Only those follow it."""
    bold: bool = False
    """Marks a leader."""
    remark: str = ""

    @property
    def pieces(self) -> tuple[str, str]:
        """The cell's text, and what follows in smaller type. Every view's intervals and ranks are written here."""
        match self.value:
            case Score(value, metric, (low, high)):
                return shown(value, metric), f"({shown(low, metric)}, {shown(high, metric)})"
            case Score(value, metric):
                return shown(value, metric), self.remark
            case Place((best, worst), out_of):
                ranks = str(best) if best == worst else f"{best}-{worst}"
                return ranks, f"of {out_of}"
            case Number(value, spec):
                return format(value, spec), self.remark
            case Passes(per_input, to_fit):
                spec = ".1f" if 0 < per_input < 9.95 else ".0f"  # a decimal only for what rounds to less than 10
                return format(per_input, spec), f"+ {to_fit:,.0f} to fit" if to_fit >= 1 else ""
            case PValue(p_value):
                return f"<{_SMALLEST_P}" if p_value < _SMALLEST_P else f"{p_value:.3f}", ""
            case bool(answer):
                return ("yes" if answer else "no"), self.remark
            case None:
                return "-", self.remark
            case text:
                return str(text), self.remark

    @property
    def text(self) -> str:
        return printable(" ".join(piece for piece in self.pieces if piece))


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
    group_titles: Mapping[int, str] = field(default_factory=dict)
    """Headings that LaTeX puts above some rows. The controls get one anyway."""
    wrap_at: Sequence[int] = ()
    """In a table of sentences, each column's width in letters. Plain text and LaTeX break longer lines."""

    @cached_property
    def cells(self) -> list[list[Cell]]:
        cells = []
        for row in self.rows:
            cells.append([entry if isinstance(entry, Cell) else Cell(entry) for entry in row])
        return cells

    @property
    def notes_with_bold(self) -> Sequence[str]:
        """The notes for formats that have bold type, with its meaning if any cell is bold."""
        for row in self.cells:
            if any(cell.bold for cell in row):
                return [*self.notes, _BOLD]
        return self.notes

    def is_control(self, row: int) -> bool:
        return self.rule_before is not None and row >= self.rule_before

    def in_pieces(self, most: int) -> list[Self]:
        """Split the table into pieces that have the first column and up to `most` others. The last has the notes."""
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
        grid = [[printable(heading) for heading in self.header]]
        for row in self.cells:
            grid += self._lines_of(row)
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = []
        for texts in grid:
            padded = []
            for column, (text, width) in enumerate(zip(texts, widths, strict=True)):
                padded.append(text.ljust(width) if column < self.left else text.rjust(width))
            lines.append("  ".join(padded).rstrip())
        rule = "-" * (sum(widths) + 2 * len(widths) - 2)
        if self.rule_before:
            lines.insert(self.rule_before + 1, rule)
        title = [printable(self.title)] if self.title else []
        return "\n".join([*title, lines[0], rule, *lines[1:], *map(printable, self.notes)])

    def _lines_of(self, row: Sequence[Cell]) -> list[list[str]]:
        if not self.wrap_at:
            return [[cell.text for cell in row]]
        columns = [textwrap.wrap(cell.text, width) for cell, width in zip(row, self.wrap_at, strict=True)]
        lines = [list(line) for line in zip_longest(*columns, fillvalue="")]
        return lines if row is self.cells[-1] else [*lines, [""] * len(row)]

    def markdown(self, *, with_links: bool = False) -> str:
        def written(cell: Cell, is_control: bool) -> str:
            text = markdown_text(cell.text)
            if with_links and cell.link:
                text = f"[{text}]({cell.link})"
            if cell.bold:
                return f"**{text}**"
            return f"*{text}*" if is_control and text else text

        alignment = [":--" if column < self.left else "--:" for column in range(len(self.header))]
        rows = [[markdown_text(heading) for heading in self.header], alignment]
        for number, (first, *others) in enumerate(self.cells):
            rows.append([written(first, self.is_control(number)), *(written(cell, False) for cell in others)])
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        title = [f"**{markdown_text(self.title)}**"] if self.title else []
        notes = [markdown_text(" ".join(self.notes_with_bold))] if self.notes_with_bold else []
        return "\n\n".join([*title, grid, *notes])

    def csv(self) -> str:
        """Return the table as CSV. Each number has a column of its own, whose heading gives its unit."""
        header: list[str] = []
        rows: list[list[object]] = [[] for _ in self.cells]
        for column, heading in enumerate(self.header):
            fields = [_fields(row[column].value) for row in self.cells]
            suffixes = _all_keys(fields) or [""]
            header += [printable(heading) + suffix for suffix in suffixes]
            for row, cell_fields in zip(rows, fields, strict=True):
                row += [rounded(cell_fields.get(suffix)) for suffix in suffixes]
        if self._is_ranked:
            header.append("Leader")
            for row, cells in zip(rows, self.cells, strict=True):
                row.append(any(cell.bold for cell in cells))
        if self.rule_before is not None:
            header.append("Control")
            for number, row in enumerate(rows):
                row.append(self.is_control(number))
        return _csv([header, *rows])

    @property
    def _is_ranked(self) -> bool:
        return any(isinstance(cell.value, Place) for row in self.cells for cell in row)


def _fields(value: Value) -> dict[str, object]:
    """Return a value's CSV fields, by the suffix of each one's heading."""
    match value:
        case Score(mean, metric, ends):
            unit = " (fraction)" if metric.is_share else ""
            fields: dict[str, object] = {unit: mean}
            if ends:
                fields |= {f" low{unit}": ends[0], f" high{unit}": ends[1]}
            return fields
        case Number(number, _, unit):
            return {f" ({unit})" if unit else "": number}
        case Passes(per_input, to_fit):
            return {" (forward passes per input)": per_input, " to fit (forward passes per model)": to_fit}
        case PValue(p_value):
            return {"": p_value}
        case Place((best, worst), out_of):
            return {" best": best, " worst": worst, " out of": out_of}
        case RowName():
            return {"": value.label}
        case _:
            return {} if value in (None, "") else {"": value}


def as_csv(records: Sequence[dict[str, object]]) -> str:
    """Return records as CSV, with a column for each key that any record has, and a last one that gives the units."""
    keys = _all_keys(records)
    rows: list[Sequence[object]] = [[*keys, "units"]]
    for record in records:
        rows.append([*(record.get(key) for key in keys), _UNITS])
    return _csv(rows)


def _all_keys(records: Sequence[dict[str, object]]) -> list[str]:
    """Return the keys that any record has, in order of first appearance."""
    keys: list[str] = []
    for record in records:
        keys += record.keys()
    return list(dict.fromkeys(keys))


def _csv(rows: Sequence[Sequence[object]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in rows:
        writer.writerow([_inert(value) for value in row])
    return out.getvalue()


def _inert(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def rounded(value: Any) -> Any:
    """Round every float in a value, so that published files are the same on every machine."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    if isinstance(value, float):
        return round(value, 5) + 0.0  # adding 0.0 drops the sign of -0.0
    return value


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", html.escape(printable(text), quote=False))
