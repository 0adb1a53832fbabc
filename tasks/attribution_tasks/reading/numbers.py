"""A table's columns, and the numbers in them however they are spelt."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from .delimited import plain
from .files import InputFile
from .rows import rows_of

MAX_CELLS, MAX_COLUMNS = 8_000_000, 5000
_MISSING = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
_DECORATION = str.maketrans(
    {"\N{MINUS SIGN}": "-", "(": "-"} | dict.fromkeys(" \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'$€£¥%)")
)
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}({re.escape(mark)}\d{{3}})+") for mark in ".,"}
_OTHER = {".": ",", ",": "."}


@dataclass(frozen=True)
class Table:
    file: InputFile
    lines: Sequence[int]
    columns: Mapping[str, Sequence[str]]
    """Each cell as it is written. A column of numbers is in `numbers` too."""
    numbers: Mapping[str, NDArray[np.float64]]
    """A missing value is NaN."""
    cut: bool
    """Whether the file has more rows than are read."""


def read_table(file: InputFile, expected: Collection[str] = (), as_text: Collection[str] = ()) -> Table:
    """Columns whose plain name is in `as_text` are never taken for numbers."""
    rows, lines = rows_of(file, expected), []
    if (first := next(rows, None)) is None:
        raise BenchmarkError(f"{file} holds no rows.")
    columns: dict[str, list[str]] = {name: [] for name in first[1]}
    if len(columns) > MAX_COLUMNS:
        raise BenchmarkError(f"{file} has {len(columns):,} columns, and the limit is {MAX_COLUMNS:,}.")
    for line, row in chain([first], islice(rows, MAX_CELLS // len(columns) - 1)):
        if plain(next(iter(row.values()), "")) in ("total", "sum"):  # a spreadsheet's last row
            continue
        lines.append(line)
        for name, cells in columns.items():
            cells.append("" if row.get(name) is None else str(row[name]).strip())
    bare = {name: _bare(cells) for name, cells in columns.items() if plain(name) not in as_text}
    numeric = {name: cells for name, cells in bare.items() if _is_mostly_numbers(cells)}
    marks = {name: _decimal_marks(cells) for name, cells in numeric.items()}
    in_file = set().union(*marks.values())
    numbers = {
        name: _parsed(file, lines, name, columns[name], cells, marks[name] or in_file)
        for name, cells in numeric.items()
    }
    return Table(file, lines, columns, numbers, cut=next(rows, None) is not None)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def _bare(cells: Sequence[str]) -> list[str]:
    """Without signs of currency and the like. Accountants' brackets become a minus."""
    return ["" if is_missing(cell) else cell.translate(_DECORATION) for cell in cells]


def _is_mostly_numbers(cells: Sequence[str]) -> bool:
    """Dates such as 31.12.2024 are made of the same characters, and are none."""
    present = list(islice(filter(None, cells), 2000))
    numbers = sum(
        bool(_NUMBER.fullmatch(cell)) and any(_value(cell, mark) is not None for mark in ".,") for cell in present
    )
    return numbers > len(present) / 2


def _decimal_marks(cells: Sequence[str]) -> set[str]:
    """Those for which some cell is evidence, in that it cannot be read with the other."""
    marked = islice((cell for cell in cells if "," in cell or "." in cell), 2000)
    readable = ([mark for mark in ".," if _value(cell, mark) is not None] for cell in marked)
    return {marks[0] for marks in readable if len(marks) == 1}


def _value(cell: str, mark: str) -> float | None:
    whole, _, fraction = cell.partition(mark)
    if _OTHER[mark] in cell:
        if not _GROUPED[_OTHER[mark]].fullmatch(whole) or _OTHER[mark] in fraction:
            return None
        cell = cell.replace(_OTHER[mark], "")
    try:
        value = float(cell.replace(mark, "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _parsed(
    file: InputFile, lines: Sequence[int], name: str, written: Sequence[str], cells: Sequence[str], marks: set[str]
) -> NDArray[Any]:
    def fault(at: int, cause: str) -> BenchmarkError:
        return BenchmarkError(f"{file}, line {lines[at]}: {written[at]!r} in the column {name!r} {cause}.")

    if len(marks) != 1 and (at := next((at for at, cell in enumerate(cells) if "," in cell), None)) is not None:
        raise fault(at, "may have a decimal comma or one between thousands. Save numbers with a point and no separator")
    mark = next(iter(marks)) if len(marks) == 1 else "."
    values = [_value(cell, mark) if cell else math.nan for cell in cells]
    if None in values:
        raise fault(values.index(None), "is not a number, as the others are. Correct it, or leave the cell empty")
    return np.array(values)
