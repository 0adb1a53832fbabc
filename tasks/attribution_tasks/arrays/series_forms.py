"""From the forms in which time series are saved to one array (N, T, F)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from ..reading.files import InputFile
from ..reading.header import listed
from ..reading.numbers import MAX_CELLS
from ..reading.ts_format import ts_series
from .series_tables import series_in_table
from .sources import FEWEST_STEPS, WINDOW, Arrays, Recordings, Roles

MOST_STEPS, MOST_CHANNELS, _MOST_VALUES = 4096, 256, 4 * MAX_CELLS
_AXES = ("series", "time", "channels")
_USUAL_AXES = {1: ["time"], 2: ["series", "time"], 3: ["series", "time", "channels"]}


def series_in(file: InputFile, roles: Roles) -> Arrays:
    axes = _stated_axes(file)
    if file.suffix == ".npy":
        found = _from_array(file, roles, axes)
    elif file.suffix == ".ts":
        found = _from_ts(file, roles)
    else:
        found = series_in_table(file, roles, axes)
        if found.wide and not axes:
            _refuse_doubtful_axes(file, np.stack(found.series[:1000])[..., 0], _USUAL_AXES[2])
    found = _windows(file, found) if found.whole else found
    found = _keep(file, found, [len(each) >= FEWEST_STEPS for each in found.series], f"under {FEWEST_STEPS} steps")
    shortest, longest = min(map(len, found.series)), max(map(len, found.series))
    _require_within_limits(file, shortest, len(found.names))
    cut = f"Series cut from up to {longest:,} steps to the shortest's {shortest:,}"
    file.reading.counts[cut] = sum(len(each) > shortest for each in found.series)
    found = replace(found, series=[each[:shortest] for each in found.series])
    usable = [np.isnan(each).mean() <= 0.5 and not np.isnan(each).all(0).any() for each in found.series]
    found = _keep(file, found, usable, "gaps at most steps, or a channel with no value")
    values = _without_gaps(file, np.stack(found.series))
    read = f"Read {len(values):,} series of {shortest:,} steps ({found.form}). Channels: {listed(found.names, 4)}."
    return Arrays(values, found.names, found.labels, found.groups, [read, *found.notes])


def _stated_axes(file: InputFile) -> list[str] | None:
    if file.reading.axes is None:
        return None
    axes = [name.strip() for name in file.reading.axes.lower().split(",")]
    if "time" not in axes or len(set(axes) & set(_AXES)) < len(axes):
        raise BenchmarkError(f"--axes {file.reading.axes}: name each axis once, as series, channels or time.")
    if file.suffix == ".ts" or (file.suffix != ".npy" and axes not in (["series", "time"], ["time", "channels"])):
        raise BenchmarkError(f"{file}: --axes is series,time or time,channels for a table, and a .ts file needs none.")
    return axes


def _from_array(file: InputFile, roles: Roles, stated: list[str] | None) -> Recordings:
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
    if len(axes := stated or _USUAL_AXES[array.ndim]) != array.ndim:
        raise BenchmarkError(f"{file} has the shape {array.shape}, so --axes needs {array.ndim} names.")
    if not stated:
        _refuse_doubtful_axes(file, array, axes)
    padded = [*axes, *(name for name in _AXES if name not in axes)]
    array = array[(..., *[None] * (3 - len(axes)))].transpose([padded.index(name) for name in _AXES])
    whole = "series" not in axes
    _require_within_limits(file, WINDOW if whole else array.shape[1], array.shape[2])
    kept = array[:, : _MOST_VALUES // array.shape[2]] if whole else array[: _MOST_VALUES // array[0].size]
    file.reading.counts[f"Values left out past the limit of {_MOST_VALUES:,}"] = array.size - kept.size
    series = list(np.array(kept, dtype=np.float64))
    return Recordings(series, _numbered(array.shape[2]), f"the axes are {','.join(axes)}", whole=whole)


def _refuse_doubtful_axes(file: InputFile, array: NDArray[Any], axes: Sequence[str]) -> None:
    """Time is in doubt if the channels could be steps and outnumber them, or if only another axis is smooth."""
    if array.ndim == 1:
        return
    corner = np.nan_to_num(np.array(array[(slice(200),) * array.ndim], dtype=np.float64), posinf=0, neginf=0)
    others = [axis for axis, length in enumerate(array.shape) if axis != 1 and length >= FEWEST_STEPS]
    in_time = _roughness(corner, 1)
    smoother = in_time > 0.2 and any(_roughness(corner, axis) < in_time / 2 for axis in others)
    if smoother or array.shape[1] < FEWEST_STEPS or (2 in others and array.shape[2] >= array.shape[1]):
        other = "series,channels,time" if array.ndim == 3 else "time,channels"
        raise BenchmarkError(
            f"{file} has the shape {array.shape}, and which axis is time is in doubt. Give --axes {other} or "
            f"--axes {','.join(axes)}, or source.axes in a task file."
        )


def _roughness(values: NDArray[Any], axis: int) -> float:
    """About 1 if neighbours along the axis are unrelated, and near 0 if they are alike."""
    variance = values.var(axis).mean()
    return float(np.square(np.diff(values, axis=axis)).mean() / (2 * variance)) if variance else 1


def _from_ts(file: InputFile, roles: Roles) -> Recordings:
    if roles.group or roles.ignore:
        raise BenchmarkError(f"{file} has no columns to name as a group or to ignore.")
    series: list[NDArray[Any]] = []
    labels, size, notes = [], 0, []
    for values, label in ts_series(file):
        if (size := size + values.size) > _MOST_VALUES:
            notes.append(f"Only the first {len(series):,} series are read.")
            break
        series.append(values)
        labels.append(label)
    if not series:
        raise BenchmarkError(f"{file} holds no series under @data.")
    names = _numbered(series[0].shape[1])
    return Recordings(series, names, "a line for each series", labels if roles.label else None, notes=notes)


def _numbered(channels: int) -> list[str]:
    return [f"channel {number}" for number in range(1, channels + 1)]


def _require_within_limits(file: InputFile, steps: int, channels: int) -> None:
    if steps > MOST_STEPS or channels > MOST_CHANNELS:
        raise BenchmarkError(
            f"{file} reads as series of {steps:,} steps and {channels:,} channels, and the limits are {MOST_STEPS:,} "
            f"and {MOST_CHANNELS}. If these are the wrong way round, give --axes."
        )


def _windows(file: InputFile, found: Recordings) -> Recordings:
    (recording,) = found.series
    if not (count := len(recording) // WINDOW):
        raise BenchmarkError(f"{file} reads as one recording of {len(recording)} steps, and one window needs {WINDOW}.")
    file.reading.counts["Steps left out after the last whole window"] = len(recording) % WINDOW
    windows = list(recording[: count * WINDOW].reshape(count, WINDOW, -1))
    return replace(found, series=windows, labels=None, groups=None, form=f"windows of one recording; {found.form}")


def _keep(file: InputFile, found: Recordings, kept: Sequence[bool], fault: str) -> Recordings:
    """A few faulty series are left out. If most are faulty, the file means something else."""
    if sum(kept) < len(kept) / 2:
        cause = f"{file}: {len(kept) - sum(kept):,} of its {len(kept):,} series ({found.form}) have {fault}."
        raise BenchmarkError(" ".join([cause, *found.notes, *file.reading.notes()]))
    file.reading.counts[f"Series left out that have {fault}"] = len(kept) - sum(kept)
    labels, groups = (cells and list(compress(cells, kept)) for cells in (found.labels, found.groups))
    return replace(found, series=list(compress(found.series, kept)), labels=labels, groups=groups)


def _without_gaps(file: InputFile, values: NDArray[Any]) -> NDArray[Any]:
    if np.isinf(values).any():
        raise BenchmarkError(f"{file} holds infinite values. Make them NaN, which counts as missing.")
    missing, steps = np.isnan(values), np.arange(values.shape[1])
    for row, channel in np.argwhere(missing.any(1)):
        known = ~missing[row, :, channel]
        values[row, :, channel] = np.interp(steps, steps[known], values[row, known, channel])
    file.reading.counts["Gaps filled from their neighbours in time"] = int(missing.sum())
    return values
