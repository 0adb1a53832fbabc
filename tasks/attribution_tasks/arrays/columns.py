"""From a table's columns to features, setting aside those that are not inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from ..reading.delimited import column, listed, plain
from ..reading.files import InputFile
from ..reading.numbers import Table, is_missing, read_table
from .sources import Arrays, Roles

_ROW_NAMES = ("", "id", "index", "unnamed: 0")


@dataclass(frozen=True)
class Columns:
    table: Table
    inputs: Sequence[str]
    """The columns that are left."""
    labels: Sequence[str] | None
    groups: Sequence[str] | None
    notes: list[str]


def read_columns(
    file: InputFile, roles: Roles, expected: Collection[str] = (), as_text: Collection[str] = ()
) -> Columns:
    named = [name for name in (roles.label, roles.group, *roles.ignore) if name]
    table = read_table(file, [*expected, *named], {*as_text, *_ROW_NAMES, *map(plain, named)})
    present = list(table.columns)
    aside = {column(file, present, name) for name in named}
    inputs = [name for name in present if name not in aside and plain(name) not in _ROW_NAMES]
    notes = [f"Only its first {len(table.lines):,} rows are read."] if table.cut else []
    labels, groups = (
        _filled(table, column(file, present, name)) if name else None for name in (roles.label, roles.group)
    )
    return Columns(table, inputs, labels, groups, notes)


def _filled(table: Table, name: str) -> Sequence[str]:
    cells = table.columns[name]
    if "" in cells:
        raise BenchmarkError(f"{table.file}, line {table.lines[cells.index('')]}: {name!r} is empty.")
    return cells


_MOST_CATEGORIES, _FEWEST_FEATURES = 12, 4


def features_of(file: InputFile, roles: Roles) -> Arrays:
    """Numbers stay as they are, and a column of a few categories becomes a feature for each."""
    found = read_columns(file, roles)
    kept = _rows_with_a_number(found)
    features: dict[str, NDArray[Any]] = {}
    left_out, gaps = [], 0
    for name in found.inputs:
        if name in found.table.numbers:
            values = found.table.numbers[name][kept]
            gaps += int(np.isnan(values).sum())
            features[name] = np.nan_to_num(values, nan=np.nanmedian(values))
            continue
        cells = ["" if is_missing(cell) else cell.casefold() for cell in compress(found.table.columns[name], kept)]
        if 1 < len(categories := sorted(set(cells))) <= _MOST_CATEGORIES:
            features |= {f"{name}:{each}": np.array([cell == each for cell in cells]) for each in categories[1:]}
        else:
            left_out.append(name)
    if len(features) < _FEWEST_FEATURES:
        raise BenchmarkError(
            f"{file} has {len(features)} usable columns, and needs {_FEWEST_FEATURES} of numbers or of a few "
            f"categories. Its columns: {listed(list(found.table.columns))}."
        )
    if left_out:
        found.notes.append(f"Left out {listed(left_out)}: neither numbers nor 2 to {_MOST_CATEGORIES} categories.")
    if gaps:
        found.notes.append(f"Filled {gaps:,} missing values with their columns' medians.")
    values = np.stack(list(features.values()), axis=1).astype(np.float64)
    labels, groups = (cells and list(compress(cells, kept)) for cells in (found.labels, found.groups))
    return Arrays(values, list(features), labels, groups, found.notes)


def _rows_with_a_number(found: Columns) -> NDArray[np.bool_]:
    """A row with none in several columns of numbers is no input, but a row of units or a remark."""
    numbers = [found.table.numbers[name] for name in found.inputs if name in found.table.numbers]
    kept: NDArray[np.bool_] = (
        np.asarray(~np.isnan(numbers).all(0)) if len(numbers) > 1 else np.ones(len(found.table.lines), dtype=bool)
    )
    if not kept.all():
        line = found.table.lines[int(kept.argmin())]
        found.notes.append(f"Left out the rows that hold no number: {(~kept).sum():,}, from line {line}.")
    return kept
