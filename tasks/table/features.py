"""From a table's columns to features."""

from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from ..numeric.columns import Columns, read_columns
from ..numeric.sources import Arrays, Roles
from ..reading.delimited import listed
from ..reading.files import InputFile
from ..reading.numbers import is_missing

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
