"""Telling whether a table has a header, and reading its rows under their columns' names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest
from statistics import mode
from typing import Any

from attribution_benchmark import BenchmarkError

from .files import InputFile

Row = tuple[int, dict[str, Any]]
"""Where it stands in its file, and its values by column."""
Cells = tuple[int, Sequence[str]]
MAX_COLUMNS = 5000
HEAD_ROWS = 100
MISSING = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}($€£¥]*(?!0\d)(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?[%€)]?")
_WORDS_IN_A_HEADING = 3


def rows_under_header(
    file: InputFile, rows: Iterable[Cells], expected: Collection[str], *, whole_rows: bool = False
) -> Iterator[Row]:
    """Yield each row's cells by their columns' names.

    Without a header, the columns are called "column 1" and so on. `whole_rows` refuses a row that ends early.
    """
    rows = _stripped(rows)
    head: list[Cells] = []
    for row in islice(rows, HEAD_ROWS):
        require_few_columns(file, _extent(row[1]))
        head.append(row)
    if not head:
        return
    start, has_header = _start(file, head, expected)
    first_line, first = head[start]
    if has_header:
        names = [name or f"unnamed column {number}" for number, name in enumerate(first, 1)]
    else:
        width = max(len(first), mode(len(cells) for _, cells in head))
        names = [f"column {number}" for number in range(1, width + 1)]
    name, uses = Counter(map(plain, names)).most_common(1)[0]
    if uses > 1:
        raise BenchmarkError(f"{file}, line {first_line}: two columns are called {name!r}.")
    counts = file.reading.counts
    fewest = _extent(first)
    counts["Rows left out above the table, as its title"] += start
    first_data_row = start + 1 if has_header else start
    for line, cells in chain(head[first_data_row:], rows):
        if any(cells[len(names) :]) or (whole_rows and len(cells) < len(names)):
            raise BenchmarkError(
                f"{file}, line {line}: {len(cells)} values under {len(names)} columns, which begin at line "
                f"{first_line}. Give each value a column, and put quotes around any text that holds the separator."
            )
        if has_header and cells == first:
            counts["Rows left out as repeats of the header"] += 1
            continue
        counts["Rows that end early, whose last cells count as empty"] += len(cells) < fewest
        yield line, dict(zip_longest(names, cells[: len(names)], fillvalue=""))


def _stripped(rows: Iterable[Cells]) -> Iterator[Cells]:
    """Yield the rows that are not blank, without the spaces around their cells."""
    for line, cells in rows:
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield line, stripped


def _filled_count(cells: Sequence[str]) -> int:
    """Count a row's filled cells, or all if its second half is filled: pandas leaves an index's headings empty."""
    if all(cells[len(cells) // 2 :]):
        return len(cells)
    return sum(bool(cell) for cell in cells)


def _start(file: InputFile, head: Sequence[Cells], expected: Collection[str]) -> tuple[int, bool]:
    """Return where the table starts, below any title, and whether that row is a header."""
    rows = [cells for _, cells in head]
    wanted = {plain(name) for name in expected}
    filled = [_filled_count(cells) for cells in rows]
    usual = mode(reversed(filled))  # of equally common counts, the one nearest the end
    more_than_a_title = min(usual, 2)
    below_title = next(index for index, count in enumerate(filled) if count >= more_than_a_title)
    if file.reading.header is False:
        return below_title, False
    nearly_full = max(usual - 1, more_than_a_title)
    start = next(index for index, count in enumerate(filled) if count >= nearly_full)
    for index, cells in enumerate(rows[below_title : start + 3], below_title):
        has_expected_name = any(plain(cell) in wanted for cell in cells)
        if has_expected_name and _is_header(cells, rows[index + 1 :]) is not False:
            return index, True
    is_header = file.reading.header or _is_header(rows[start], rows[start + 1 :])
    if is_header is None or (start and not is_header):
        raise BenchmarkError(
            f"{file}, line {head[start][0]}: {listed(rows[start], 6)} could be a header or a row of data. "
            "Give --header or --no-header, or source.header in a task file."
        )
    return start, is_header


def _is_header(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool | None:
    """Judge whether a row is a header by whether each cell is like those under it. Return None if in doubt."""
    below = [cells for cells in below if cells != first]
    words = 0  # how many cells are words above a column of numbers
    numbers = []  # the cells that are numbers above a column of numbers
    unlike = []  # for each of those, whether it is an integer above numbers that are not
    recurs = False  # whether a cell above a column of words occurs in it again
    for cell, *cells_below in zip_longest(first, *below, fillvalue=""):
        if cell.casefold() in MISSING:
            continue
        others = [other for other in cells_below if other.casefold() not in MISSING]
        if sum(is_number(other) for other in others) <= len(others) / 2:
            recurs |= cell in others
        elif is_number(cell):
            numbers.append(cell)
            unlike.append(_is_whole(cell) and not all(_is_whole(other) for other in others))
        else:
            words += 1
    if _is_a_scale(numbers):  # such as years, time steps or pandas's 0, 1, 2
        return True if words or sum(unlike) > len(unlike) / 2 else None
    if words:
        return True if words >= len(numbers) else None
    if numbers or recurs:
        return None if len(unlike) > 1 and all(unlike) else False
    return True if all(len(cell.split()) <= _WORDS_IN_A_HEADING for cell in first) else None


def _is_whole(cell: str) -> bool:
    return cell.lstrip("-").isdigit()


def _is_a_scale(cells: Sequence[str]) -> bool:
    """Return whether numbers are evenly spaced in any order, or are in order and either many or years."""
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    ordered = sorted(set(values))
    if len(ordered) != len(values) or len(values) <= 2:
        return False
    spacings = {round(after - before, 9) for before, after in pairwise(ordered)}
    if len(spacings) == 1:
        return True
    many_or_years = len(values) > 7 or all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    return many_or_years and values in (ordered, ordered[::-1])


def _extent(cells: Sequence[str]) -> int:
    """Return the number of cells, without the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1]:
        count -= 1
    return count


def require_few_columns(file: object, count: int) -> None:
    if count > MAX_COLUMNS:
        raise BenchmarkError(f"{file} has {count:,} columns, and the limit is {MAX_COLUMNS:,}.")


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, in any country's spelling.

    With a leading zero, as in 01.02, it is a code or a date.
    """
    return bool(_NUMBER.fullmatch(cell))


def plain(name: object) -> str:
    """Return a column's name, without what differs from one person's file to another's."""
    return " ".join(str(name).casefold().replace("_", " ").split()).removeprefix("# ")


def column(file: object, present: Collection[str], wanted: str) -> str:
    for name in present:
        if plain(name) == plain(wanted):
            return name
    raise BenchmarkError(f"{file} has no column {wanted!r}. Its columns: {listed(present)}.")


def listed(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(repr(name[:40]) for name in islice(names, most))
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown
