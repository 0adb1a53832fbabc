"""From a table's columns to features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from ..numeric.columns import read_columns
from ..numeric.sources import Arrays, Roles
from ..reading.delimited import listed
from ..reading.files import InputFile
from ..reading.numbers import is_missing

_MOST_CATEGORIES, _FEWEST_FEATURES = 12, 4


def features_of(file: InputFile, roles: Roles) -> Arrays:
    """Numbers stay as they are, and a column of a few categories becomes a feature for each."""
    found = read_columns(file, roles)
    features: dict[str, NDArray[Any]] = {}
    left_out, gaps = [], 0
    for name in found.inputs:
        if name in found.table.numbers:
            values = found.table.numbers[name]
            gaps += int(np.isnan(values).sum())
            features[name] = np.nan_to_num(values, nan=np.nanmedian(values))
            continue
        cells = ["" if is_missing(cell) else cell.casefold() for cell in found.table.columns[name]]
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
    return Arrays(values, list(features), found.labels, found.groups, found.notes)
