"""From a table's columns to features, setting aside those that are not inputs."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from ..reading.files import InputFile
from ..reading.header import MISSING, column, listed, plain
from ..reading.numbers import NumberTable, numbers_in, read_table
from .sources import MOST_CATEGORIES, Arrays, Roles

IDENTIFIER = re.compile(r"id\b.*|.*\b(id|uuid)|index( level \d+)?|idx|row( ?(no|num|number))?|unnamed.*")
_LABEL = re.compile(r"(.* )?(labels?|target|outcome)|class")
_CLOCK = re.compile(r"\b(time|timer|clock|elapsed|epoch|seconds)\b")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp)\b")
_DATE = re.compile(r"(\d{1,4}([-./ ])(\d\d?|[A-Za-z]{3,9})\2\d{1,4}|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d)([T ].*)?")
_FEWEST_FEATURES = 4


@dataclass
class TableColumns:
    """A table, and which of its columns may still be inputs."""

    table: NumberTable
    inputs: list[str]
    labels: Sequence[str] | None = None
    groups: Sequence[str] | None = None
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By the reason."""

    def leave_out(self, names: Sequence[str], reason: str) -> None:
        unwanted = set(names)
        self.left_out[reason] += [name for name in self.inputs if name in unwanted]
        self.inputs = [name for name in self.inputs if name not in unwanted]

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self.inputs if pattern.fullmatch(words_in(name))]

    def dated(self) -> list[str]:
        """The inputs that hold dates, whether as text or as numbers such as 20240131."""
        present = {name: set(self.table.columns[name][:200]) - {""} for name in self.inputs}
        return [name for name, cells in present.items() if cells and all(map(_DATE.fullmatch, cells))]

    def notes(self) -> list[str]:
        cut = [f"Only the first {len(self.table.places):,} rows are read."] if self.table.cut else []
        return cut + [f"Columns left out {why}: {listed(names)}." for why, names in self.left_out.items() if names]


def words_in(name: str) -> str:
    """A heading's words, so that PassengerId and passenger_id are alike. A unit in brackets is dropped."""
    return plain(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\w)\.(?=\D)| ?[(\[].*", " ", name))


def read_columns(files: Sequence[InputFile], roles: Roles) -> TableColumns:
    table = read_table(files)
    # A separator at the end of each line makes a column with neither name nor values.
    found = TableColumns(table, [name for name, cells in table.columns.items() if any(cells) or "unnamed" not in name])
    named = {name: column(files[0], table.columns, name) for name in (roles.label, roles.group, *roles.ignore) if name}
    found.labels, found.groups = (_filled(table, named[name]) if name else None for name in (roles.label, roles.group))
    found.leave_out(list(named.values()), "as the task file says")
    found.leave_out(found.named(_LABEL), "as labels")
    found.leave_out([name for name in found.inputs if not any(table.columns[name])], "as empty")
    return found


def _filled(table: NumberTable, name: str) -> Sequence[str]:
    if "" in table.columns[name]:
        raise table.fault(table.columns[name].index(""), name, "is empty, and every row needs one")
    return table.columns[name]


def rows_of_data(file: InputFile, numbers: Mapping[str, NDArray[Any]], count: int) -> NDArray[np.bool_]:
    """Which rows are inputs: not a row of units or a remark, and not a last row that sums the others."""
    kept = np.ones(count, dtype=bool)
    if len(numbers) > 1:
        values = np.stack(list(numbers.values()), axis=1)
        kept &= ~np.isnan(values).all(1)
        file.reading.counts["Rows left out that hold no number"] += int((~kept).sum())
        rows = values[kept]
        is_sum = np.isclose(np.nansum(rows[:-1], axis=0), rows[-1], rtol=1e-4) & (rows[-1] != 0)
        if len(rows) > 3 and is_sum.sum() > max(np.isfinite(rows[-1]).sum() / 2, 1):
            kept[np.flatnonzero(kept)[-1]] = False
            file.reading.counts["Rows left out as the sum of those above"] += 1
    return kept


def is_clock(name: str, values: NDArray[Any]) -> bool:
    """Whether a column runs one way, but for rare resets, and not just because the rows are sorted by it."""
    values = values[np.isfinite(values)]
    moves = np.diff(values)
    if len(values) < 10 or not moves.any() or min((moves > 0).sum(), (moves < 0).sum()) > (moves != 0).sum() / 50:
        return False
    ticks = np.abs(moves[moves != 0])
    steady = np.isclose(ticks, np.median(ticks), rtol=0.2, atol=0).mean() > 0.8
    counts = len(ticks) == len(moves) and (values % 1 == 0).all()
    return bool(_CLOCK.search(words_in(name)) or counts or (steady and len(ticks) > len(moves) / 2))


def _numbers_rows(values: NDArray[Any]) -> bool:
    """Whether these are row numbers, in any order."""
    return len(values) >= 10 and bool((np.diff(np.sort(values)) == 1).all())


def features_of(files: Sequence[InputFile], roles: Roles) -> Arrays:
    """Numbers stay as they are, and a column of a few categories becomes a feature for each but the first."""
    found, file = read_columns(files, roles), files[0]
    found.leave_out(found.named(IDENTIFIER), "as identifiers")
    found.leave_out([*found.dated(), *(name for name in found.inputs if _DATE_NAME.search(words_in(name)))], "as dates")
    numbers = numbers_in(found.table, found.inputs)
    kept = rows_of_data(file, numbers, len(found.table.places))
    numbers = {name: values[kept] for name, values in numbers.items()}
    counters = [name for name, values in numbers.items() if is_clock(name, values) or _numbers_rows(values)]
    found.leave_out(counters, "as row numbers or clocks")
    features: dict[str, NDArray[Any]] = {}
    for name in found.inputs:
        if name in numbers:
            file.reading.counts["Gaps filled with their column's median"] += int(np.isnan(numbers[name]).sum())
            features[name] = np.nan_to_num(numbers[name], nan=np.nanmedian(numbers[name]))
            continue
        folded = map(str.casefold, compress(found.table.columns[name], kept))
        cells = ["" if cell in MISSING else cell for cell in folded]
        if 1 < len(categories := sorted(set(cells))) <= MOST_CATEGORIES:
            features |= {f"{name}:{each}": np.array([cell == each for cell in cells]) for each in categories[1:]}
        else:
            found.leave_out([name], f"as neither numbers nor 2 to {MOST_CATEGORIES} categories")
    if len(features) < _FEWEST_FEATURES:
        need = f"{file} has {len(features)} usable columns, and needs {_FEWEST_FEATURES} of numbers or of categories."
        raise BenchmarkError(" ".join([need, *found.notes()]))
    values = np.stack(list(features.values()), axis=1).astype(np.float64)
    labels, groups = (cells and list(compress(cells, kept)) for cells in (found.labels, found.groups))
    read = f"Read {len(values):,} rows of {len(features):,} features: {listed(features, 3)}."
    return Arrays(values, list(features), labels, groups, [read, *found.notes()])
