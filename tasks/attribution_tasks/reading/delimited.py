"""Cutting delimited text into cells.

This is left to the `csv` module in its strict mode, since pandas's and pyarrow's parsers silently merge the rows
between two stray quotation marks.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from attribution_benchmark import BenchmarkError

from .files import MAX_LINE_CHARACTERS, InputFile
from .header import HEAD_ROWS, Cells, Row, is_number, rows_under_header


def delimited_rows(file: InputFile, expected: Collection[str] = ()) -> Iterator[Row]:
    """Detect the delimiter, and return the rows.

    Spaces separate columns only where no names are `expected`, that is, where no column holds prose.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    head: list[str] = []
    for line in islice(filter(str.strip, file.lines()), HEAD_ROWS):
        head.append(line)
        if sum(map(len, head)) > MAX_LINE_CHARACTERS // 2:
            break
    # Among equals a comma comes last, since other files hold commas in their numbers and texts.
    delimiter = max("\t;|,", key=lambda candidate: _regularity(head, candidate)[0])
    share, width = _regularity(head, delimiter)
    if not share:
        delimiter = "\t" if file.suffix == ".tsv" else ","
    if not expected and (delimiter == "\t" or not share):
        by_spaces = _regularity([_spaced(line) for line in head], " ")
        if by_spaces > (share, width):
            delimiter = " "
            width = by_spaces[1]
    return rows_under_header(file, _records(file, delimiter, width), expected, whole_rows=delimiter == " ")


def _regularity(lines: Sequence[str], delimiter: str) -> tuple[float, int]:
    """Return the share of rows that have the usual number of cells, and that number.

    They are (0, 1) if the delimiter is not in use.
    """
    candidates = [(0.0, 1)]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):  # a stray quotation mark may hide rows
        reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True)
        widths = Counter(len(cells) for cells in reader)
        if widths[1] <= widths.total() / 2:
            candidates += [(rows / widths.total(), width) for width, rows in widths.items() if width > 1]
    return max(candidates)


def _spaced(line: str) -> str:
    return line.removeprefix("# ").replace("\t", " ").strip()  # NumPy writes its header as a comment


def _records(file: InputFile, delimiter: str, width: int) -> Iterator[Cells]:
    """Yield each record's first line number and its cells.

    Between tabs a stray quotation mark is text, since that format needs no quoting. Elsewhere it stops the run.
    """
    lines = map(_spaced, file.lines()) if delimiter == " " else file.lines()
    taken: list[str] = []  # the lines of the current record
    put_back: deque[str] = deque()  # lines that a stray quotation mark swallowed, to be read again

    def next_line() -> str | None:
        line = put_back.popleft() if put_back else next(lines, None)
        if line is None:
            return None
        taken.append(line)
        return f"{line}\n"

    number = 1
    while True:
        taken.clear()
        try:
            reader = csv.reader(iter(next_line, None), delimiter=delimiter, strict=True, skipinitialspace=True)
            cells = next(reader, [])
            stray = len(taken) > 1 and _are_rows(taken, delimiter, width)
            in_doubt = stray and len(_shapes(taken, delimiter)) > 1
        except csv.Error:
            stray = True
            in_doubt = False
        if not taken:
            return
        if in_doubt:
            raise BenchmarkError(
                f"{file}, line {number}: this could be one quoted cell that holds tabs, or {len(taken)} rows with "
                "stray quotation marks. Remove the marks, or the tabs between them."
            )
        if stray and delimiter != "\t":
            raise BenchmarkError(
                f"{file}, line {number}: a quotation mark does not close with its cell, and would swallow what "
                "follows. Remove it, or put the cell in quotes and double the marks inside."
            )
        if stray:
            cells = taken[0].split(delimiter)
            put_back.extendleft(reversed(taken[1:]))
            del taken[1:]
        file.reading.counts["Rows with a quoted cell of several lines"] += len(taken) > 1
        yield number, cells
        number += len(taken)


def _are_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Return whether the lines of one quoted cell are each a whole row, with numbers in the same columns."""
    if delimiter == "\t":
        return width > 1 and all(line.count("\t") == width - 1 for line in lines if line)
    shapes = _shapes(lines, delimiter)
    return width > 1 and len(shapes) == 1 and len(shapes.pop()) == width


def _shapes(lines: Sequence[str], delimiter: str) -> set[tuple[bool, ...]]:
    """Return the distinct shapes of the lines. A line's shape says which of its cells are numbers."""
    separator = "\t" if delimiter == "\t" else rf"{re.escape(delimiter)}(?! )"  # in prose, a space follows
    return {tuple(map(is_number, re.split(separator, line))) for line in lines if line}
