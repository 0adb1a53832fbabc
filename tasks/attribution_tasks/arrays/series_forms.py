"""The forms in which time series are saved, each read into an array (N, T, F)."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from ..reading.delimited import listed, plain
from ..reading.files import InputFile
from ..reading.numbers import MAX_CELLS
from .columns import Columns, read_columns
from .sources import Arrays, Roles

FEWEST_STEPS, MOST_STEPS, MOST_CHANNELS, WINDOW = 16, 4096, 256, 64
_IDS = ("id", "series", "series id", "unique id", "instance", "sample")
_TIMES = ("time", "t", "step", "timestamp", "date", "datetime", "ds")
_CHANNELS = ("channel", "variable", "sensor")
_LABELS = ("label", "class", "target")
_STEP_HEADING = re.compile(r"(.*?)[ _.-]?(\d+)")


def series_in(file: InputFile, roles: Roles) -> Arrays:
    found = _from_array(file, roles) if file.suffix == ".npy" else _from_table(file, roles)
    count, steps, channels = found.values.shape
    if not (FEWEST_STEPS <= steps <= MOST_STEPS and channels <= MOST_CHANNELS):
        raise BenchmarkError(
            f"{file} reads as {count:,} series of {steps:,} steps and {channels:,} channels. A series needs "
            f"{FEWEST_STEPS} to {MOST_STEPS:,} steps, and at most {MOST_CHANNELS} channels. "
            "In an array, time is the second axis."
        )
    read = f"Read {count:,} series of {steps} steps, with the channels {listed(found.names)}."
    return _without_gaps(file, replace(found, notes=[read, *found.notes]))


def _from_array(file: InputFile, roles: Roles) -> Arrays:
    if roles != Roles():
        raise BenchmarkError(f"{file} has no columns to name as a label, as a group or to ignore.")
    if file.member:
        raise BenchmarkError(f"{file.path} holds an array. Unpack it first.")
    try:
        array = np.load(file.path, mmap_mode="r", allow_pickle=False)
    except (EOFError, ValueError) as error:
        raise BenchmarkError(f"{file} is not a whole .npy array of numbers: {error}") from error
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf" or not (1 <= array.ndim <= 3 and array.size):
        raise BenchmarkError(f"{file} must hold numbers in the shape (N, T, F), (N, T) or (T,).")
    kept = np.array(array[: max(4 * MAX_CELLS // array[0].size, 1)], dtype=np.float64)
    if np.isinf(kept).any():
        raise BenchmarkError(f"{file} holds infinite values. Make them NaN, which counts as missing.")
    notes = [f"Only its first {len(kept):,} rows are read."] if len(kept) < len(array) else []
    if kept.ndim == 1:
        return _windows(kept[:, None], ["channel 1"], notes)
    values = np.atleast_3d(kept)
    return Arrays(values, [f"channel {number}" for number in range(1, values.shape[2] + 1)], notes=notes)


def _from_table(file: InputFile, roles: Roles) -> Arrays:
    found = read_columns(file, roles, (*_IDS, *_TIMES), (*_IDS, *_CHANNELS, *_LABELS))
    identity, time, channel = (_named(found, names) for names in (_IDS, _TIMES, _CHANNELS))
    numeric = [name for name in found.inputs if name in found.table.numbers and name != time]
    if others := [name for name in found.inputs if name not in (*numeric, identity, time, channel)]:
        found.notes.append(f"Left out {listed(others)}, as labels or not numbers.")
    if not numeric:
        raise BenchmarkError(f"{file} has no column of numbers. Its columns: {listed(list(found.table.columns))}.")
    ids = [cell.casefold() for cell in found.table.columns[identity]] if identity else []
    if len(set(ids)) < len(ids) or channel:
        return _long(found, numeric, ids, time, channel)
    if len(numeric) >= FEWEST_STEPS and not time:
        return _wide(found, numeric)
    if identity and not time:
        raise BenchmarkError(
            f"{file} has a row for each {identity!r}, but only {len(numeric)} steps. A series needs {FEWEST_STEPS}."
        )
    return _long(found, numeric, [], time, None)


def _named(found: Columns, names: Collection[str]) -> str | None:
    matching = [
        name for name in found.table.columns if plain(name) in names and (name in found.inputs or names is _IDS)
    ]
    if len(matching) > 1:
        raise BenchmarkError(f"{found.table.file}: {listed(matching)} could play the same part. Rename all but one.")
    return next(iter(matching), None)


def _wide(found: Columns, numeric: Sequence[str]) -> Arrays:
    """A row for each series. Headings such as x_0 and y_0 tell channels apart."""
    numbers = found.table.numbers
    first, second = (len(np.unique(numbers[name])) for name in numeric[:2])
    if numeric[0] == "column 1" and (numbers[numeric[0]] % 1 == 0).all() and 4 * first < second:
        found.notes.append("Left out the first column, which seems to hold labels.")
        numeric = numeric[1:]
    channels: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for position, name in enumerate(numeric):
        heading = _STEP_HEADING.fullmatch(name)
        channels[plain(heading[1]) if heading else ""].append((int(heading[2]) if heading else position, name))
    steps = [[name for _, name in sorted(members)] for members in channels.values()]
    if max(map(len, steps)) < FEWEST_STEPS:  # headings such as dates
        steps, channels = [list(numeric)], {"": []}
    if len(set(map(len, steps))) > 1:
        sizes = ", ".join(f"{len(each)} like {each[0]!r}" for each in steps[:5])
        raise BenchmarkError(
            f"{found.table.file} has channels of different lengths: {sizes}. Remove those that are no channel."
        )
    values = np.array([[numbers[name] for name in each] for each in steps]).T
    names = list(channels) if len(channels) > 1 else ["value"]
    return Arrays(values, names, found.labels, found.groups, found.notes)


def _long(found: Columns, numeric: Sequence[str], ids: Sequence[str], time: str | None, channel: str | None) -> Arrays:
    """A row for each step, or for each step of each channel. Without ids it is one recording."""
    table = found.table
    moments, values = _moments(found, time), np.stack([table.numbers[name] for name in numeric], axis=1)
    rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in range(len(table.lines)):
        rows[ids[row] if ids else ""][plain(table.columns[channel][row]) if channel else ""].append(row)
    if table.cut and len(rows) > 1:
        rows.popitem()  # it may be cut short
    kinds, series = sorted({kind for members in rows.values() for kind in members}), []
    for members in rows.values():
        ordered = [sorted(members[kind], key=moments.__getitem__) for kind in kinds]
        line = table.lines[min(row for each in ordered for row in each)]
        if len(set(map(len, ordered))) > 1 or any(len(set(moments[each].tolist())) < len(each) for each in ordered):
            raise BenchmarkError(
                f"{table.file}, line {line}: this series repeats a time, or its channels differ in length. "
                "Name the columns that tell series and channels apart 'id' and 'channel'."
            )
        if len(ordered[0]) < FEWEST_STEPS:
            raise BenchmarkError(
                f"{table.file}, line {line}: this series has only {len(ordered[0])} of the {FEWEST_STEPS} steps that "
                "one needs. Remove its rows."
            )
        series.append(np.concatenate([values[each] for each in ordered], axis=1))
    names = [
        " ".join(filter(None, (kind, name if len(numeric) > 1 or not kind else "")))
        for kind in kinds
        for name in numeric
    ]
    if not ids:
        return _windows(series[0], names, found.notes)
    shortest, longest = min(map(len, series)), max(map(len, series))
    if shortest < longest:
        found.notes.append(f"Series of up to {longest} steps are cut to the shortest, of {shortest}.")
    firsts = [min(min(each) for each in members.values()) for members in rows.values()]
    labels, groups = (cells and [cells[row] for row in firsts] for cells in (found.labels, found.groups))
    return Arrays(np.stack([each[:shortest] for each in series]), names, labels, groups, found.notes)


def _moments(found: Columns, time: str | None) -> NDArray[Any]:
    """What orders the rows. A date such as 01/02/2024 is ambiguous, so then the file's own order stands."""
    table = found.table
    if time and time in table.numbers and not np.isnan(table.numbers[time]).any():
        return table.numbers[time]
    try:
        if time:
            return np.array(
                [datetime.fromisoformat(cell).replace(tzinfo=None) for cell in table.columns[time]], "datetime64[us]"
            )
    except ValueError:
        found.notes.append(f"{time!r} holds neither numbers nor ISO dates, so the rows are taken in their order.")
    return np.arange(len(table.lines))


def _windows(recording: NDArray[Any], names: Sequence[str], notes: Sequence[str]) -> Arrays:
    count = len(recording) // WINDOW
    cut = f"It is one recording of {len(recording):,} steps, which is cut into windows of {WINDOW}."
    return Arrays(recording[: count * WINDOW].reshape(count, WINDOW, len(names)), names, notes=[*notes, cut])


def _without_gaps(file: InputFile, found: Arrays) -> Arrays:
    missing, steps = np.isnan(found.values), np.arange(found.values.shape[1])
    for row, channel in np.argwhere(missing.any(1)):
        if not (known := ~missing[row, :, channel]).any():
            raise BenchmarkError(f"{file}: series {row + 1} has no value at all for {found.names[channel]!r}.")
        found.values[row, :, channel] = np.interp(steps, steps[known], found.values[row, known, channel])
    filled = [f"Filled {missing.sum():,} missing values from their neighbours in time."] if missing.any() else []
    return replace(found, notes=[*found.notes, *filled])
