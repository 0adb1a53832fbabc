"""Finding the header of a table that a person saved, and reading the rows under it."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from attribution_benchmark import BenchmarkError

from .files import MAX_LINE_CHARACTERS, InputFile

Row = tuple[int, dict[str, Any]]
"""Where it stands in its file, and its values by column."""
Cells = tuple[int, Sequence[str]]
_DELIMITERS = ",\t;|"
_HEAD_ROWS, _HEAD_LINES = 30, 300
_WORDS_IN_A_HEADING = 10


@dataclass(frozen=True)
class _Header:
    position: int
    width: int
    """The number of columns, or 0 if the rows do not keep to one."""
    recognised: bool
    """Whether it holds one of the names that the reader expects."""


def plain(name: object) -> str:
    """A column's name, without what differs from one person's file to another's."""
    return " ".join(str(name).casefold().replace("_", " ").split())


def delimited_rows(file: InputFile, expected: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = (f"{line}\n" for line in file.lines())
    head = list(islice(lines, _HEAD_LINES))
    delimiter = _delimiter(head, expected)
    reader = csv.reader(chain(head, lines), delimiter=delimiter, strict=True, skipinitialspace=True)

    def numbered() -> Iterator[Cells]:
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise BenchmarkError(f"{file}, line {line}: {error}. Check its quotes.") from error

    return rows_under_header(file, numbered(), expected, f"Put quotes round any text that holds {delimiter!r}.")


def rows_under_header(file: InputFile, rows: Iterable[Cells], expected: Collection[str], advice: str) -> Iterator[Row]:
    """A title above the header, empty rows and repeats of the header are passed over."""
    rows = iter(rows)
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        return
    header = _header([cells for _, cells in head], expected)
    line, written = head[header.position]
    body = head[header.position + 1 :]
    if not header.recognised and _is_a_row_of_numbers(written, [cells for _, cells in body]):
        body, written = head[header.position :], [f"column {number}" for number in range(1, len(written) + 1)]
    elif not header.recognised and any(len(name.split()) > _WORDS_IN_A_HEADING for name in written):
        raise BenchmarkError(f"{file}, line {line}: this is no header. Add one that names the columns.")
    keys = [plain(name) for name in written]
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise BenchmarkError(f"{file}, line {line}: two columns are called {repeated[0]!r}.")
    names = [name.strip() for name in written]
    for line, cells in chain(body, rows):
        if any(cell.strip() for cell in cells[len(names) :]):
            raise BenchmarkError(f"{file}, line {line}: {len(cells)} values under {len(names)} columns. {advice}")
        if any(cell.strip() for cell in cells) and cells != written:
            yield line, dict(zip(names, chain(cells, [""] * (len(names) - len(cells))), strict=False))


def _delimiter(lines: Sequence[str], expected: Collection[str]) -> str:
    """The one that shows an expected name, and then the most columns.

    A comma comes last among equals, since other files hold commas in their numbers and texts.
    """

    def merit(delimiter: str) -> tuple[bool, int, bool]:
        try:
            header = _header(list(islice(csv.reader(lines, delimiter=delimiter), _HEAD_ROWS)), expected)
        except csv.Error:
            return False, 0, False
        return header.recognised, header.width, header.width > 1 and delimiter != ","

    return max(_DELIMITERS, key=merit)


def _header(head: Sequence[Sequence[str]], expected: Collection[str]) -> _Header:
    """The first row that holds an expected name, or else the first that is about as full as the data."""
    wanted = {plain(name) for name in expected}
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    usual = max(sorted(set(filled) - {0}), key=filled.count, default=0)
    for position, row in enumerate(head):
        like_a_title = usual > 1 and len(row) > 1 and not any(row[1:])
        if wanted & {plain(cell) for cell in row} and not like_a_title:
            return _Header(position, filled[position], recognised=True)
    least = max(usual - 1, min(usual, 2), 1)
    position = next((at for at, count in enumerate(filled) if count >= least), 0)
    lengths = [len(row) for row, count in zip(head, filled, strict=True) if count]
    steady = usual > 1 and position < _HEAD_ROWS / 3 and lengths.count(len(head[position])) > len(lengths) / 2
    # A header that another delimiter leaves whole is no title: its rows were cut at their decimal commas.
    cut_wrongly = any(sum(row[0].count(each) for each in _DELIMITERS) > 1 for row in head[: position + 1] if row)
    return _Header(position, usual if steady and not cut_wrongly else 0, recognised=False)


def _is_a_row_of_numbers(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether a table has no header. Whole numbers in a rising row are headings, such as time steps."""
    try:
        values = [float(cell.replace(",", ".")) for cell in first if cell.strip()]
    except ValueError:
        return False
    is_a_scale = len(values) > 2 and values == sorted(set(values)) and all(value.is_integer() for value in values)
    return bool(others) and len(values) > 1 and not is_a_scale


def column(file: object, present: Sequence[str], wanted: str) -> str:
    for name in present:
        if plain(name) == plain(wanted):
            return name
    raise BenchmarkError(f"{file} has no column {wanted!r}. Its columns: {listed(present)}.")


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30])
