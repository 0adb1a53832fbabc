"""A table's columns, and the numbers in them however they are spelt."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from .files import InputFile
from .header import MISSING, plain, require_few_columns
from .rows import rows_of

MAX_CELLS = 8_000_000
_MOST_SLIPS = 0.05
"""A column with a greater share of other words is not one of numbers."""
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_DECORATIONS = {f"[{_SPACES}]?[$€£¥%][{_SPACES}]?": "", "\N{MINUS SIGN}": "-", r"^\((.+)\)$|^(.+)-$": r"-\1\2"}


@dataclass(frozen=True)
class NumberTable:
    places: Sequence[tuple[InputFile, int]]
    """Each row's file and line."""
    columns: Mapping[str, Sequence[str]]
    """Each cell as it is written."""
    cut: bool
    """Whether there are more rows than are read."""

    def fault(self, row: int, name: str, cause: str) -> BenchmarkError:
        file, line = self.places[row]
        return BenchmarkError(f"{file}, line {line}: {self.columns[name][row]!r} in the column {name!r} {cause}.")


def read_table(files: Sequence[InputFile]) -> NumberTable:
    """The columns are those of all rows. A row has an empty cell in each that it lacks."""
    places: list[tuple[InputFile, int]] = []
    columns: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for file in files:
        start, layout = len(places), None
        for line, row in rows_of(file):
            if len(places) * len(columns) >= MAX_CELLS:
                return NumberTable(places, columns, cut=True)
            if layout != (layout := list(row)):
                names = [spellings.setdefault(plain(name), name) for name in layout]
                if 0 < start == len(places) and not columns.keys() & names:
                    raise BenchmarkError(f"{file} shares no column with {files[0].name}. Give the one file to read.")
                require_few_columns(file, len(spellings))
                columns |= {name: [""] * len(places) for name in names if name not in columns}
            values = dict(zip(names, row.values(), strict=True))
            for name, cells in columns.items():
                cells.append("" if values.get(name) is None else str(values[name]).strip())
            places.append((file, line))
        file.reading.counts["Files left out that hold no rows"] += start == len(places)
    if not places:
        raise BenchmarkError(f"{files[0]} holds no rows.")
    return NumberTable(places, columns, cut=False)


def numbers_in(table: NumberTable, names: Iterable[str]) -> dict[str, NDArray[np.float64]]:
    """The columns that hold numbers, with NaN for a gap. A column's cells, or else all, show its decimal mark."""
    readings, marks = {}, {}
    for name in names:
        cells = pa.array(table.columns[name], pa.string())
        present = ~np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)))
        for decoration, bare in _DECORATIONS.items():
            cells = pc.replace_substring_regex(cells, decoration, bare)
        point, comma = _parsed(cells, ".", ","), _parsed(cells, ",", ".")
        slips = (present & np.isnan(point) & np.isnan(comma)).sum()
        if slips < present.sum() / 2 and slips <= max(_MOST_SLIPS * present.sum(), 1):
            readings[name] = {".": point, ",": comma}, present
            only = {".": np.isnan(comma) > np.isnan(point), ",": np.isnan(point) > np.isnan(comma)}
            marks[name] = sorted((mark for mark in only if only[mark].any()), key=lambda mark: -only[mark].sum())
    in_table, numbers = list({mark for each in marks.values() for mark in each}), {}
    for name, (by_mark, present) in readings.items():
        if not marks[name] and len(in_table) != 1:
            for row in (row for row, cell in enumerate(table.columns[name]) if "," in cell):
                cause = "may have a decimal comma or one between thousands. Save numbers with a point and no separator"
                raise table.fault(row, name, cause)
        numbers[name] = by_mark[(marks[name] or (in_table if len(in_table) == 1 else "."))[0]]
        for row in np.flatnonzero(present & ~np.isfinite(numbers[name])).tolist():
            raise table.fault(row, name, "is not a number, as the others are. Correct it, or leave the cell empty")
    return numbers


def _parsed(cells: Any, decimal: str, thousands: str) -> NDArray[np.float64]:
    """NaN for each cell that is no number with these marks."""
    separator, mark = f"[{thousands}'{_SPACES}]", re.escape(decimal)
    whole = rf"(\d+|[1-9]\d{{0,2}}({separator}\d{{3}})+)"
    valid = pc.match_substring_regex(cells, rf"^[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$")
    bare = pc.replace_substring_regex(pc.if_else(valid, cells, None), separator, "")
    return pc.cast(pc.replace_substring(bare, decimal, "."), pa.float64()).to_numpy(zero_copy_only=False)
