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

MOST_STEPS = 4096
MOST_CHANNELS = 256
_MOST_VALUES = 4 * MAX_CELLS
_AXES = ("series", "time", "channels")
_USUAL_AXES = {1: ["time"], 2: ["series", "time"], 3: ["series", "time", "channels"]}


def series_in(file: InputFile, roles: Roles) -> Arrays:
    """Read a file's series, cut them to one length and fill their gaps."""
    recordings = _read_recordings(file, roles)
    if recordings.whole:
        recordings = _windows(file, recordings)
    long_enough = [len(series) >= FEWEST_STEPS for series in recordings.series]
    recordings = _keep(file, recordings, long_enough, f"under {FEWEST_STEPS} steps")

    lengths = [len(series) for series in recordings.series]
    shortest, longest = min(lengths), max(lengths)
    _require_within_limits(file, shortest, len(recordings.names))
    cut = f"Series cut from up to {longest:,} steps to the shortest's {shortest:,}"
    file.reading.counts[cut] = sum(length > shortest for length in lengths)
    recordings = replace(recordings, series=[series[:shortest] for series in recordings.series])

    usable = [_has_enough_values(series) for series in recordings.series]
    recordings = _keep(file, recordings, usable, "gaps at most steps, or a channel with no value")
    values = _without_gaps(file, np.stack(recordings.series))
    channels = listed(recordings.names, 4)
    summary = f"Read {len(values):,} series of {shortest:,} steps ({recordings.form}). Channels: {channels}."
    return Arrays(values, recordings.names, recordings.labels, recordings.groups, [summary, *recordings.notes])


def _read_recordings(file: InputFile, roles: Roles) -> Recordings:
    axes = _stated_axes(file)
    if file.suffix == ".npy":
        return _from_array(file, roles, axes)
    if file.suffix == ".ts":
        return _from_ts(file, roles)
    recordings = series_in_table(file, roles, axes)
    if recordings.wide and not axes:
        first_channel = np.stack(recordings.series[:1000])[..., 0]
        _refuse_doubtful_axes(file, first_channel, _USUAL_AXES[2])
    return recordings


def _has_enough_values(series: NDArray[Any]) -> bool:
    """Return whether at most half of the values are missing, and no channel is missing altogether."""
    missing = np.isnan(series)
    return missing.mean() <= 0.5 and not missing.all(0).any()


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
        raise BenchmarkError(f"{file} is not a valid .npy array of numbers: {error}") from error
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf" or not (1 <= array.ndim <= 3 and array.size):
        raise BenchmarkError(f"{file} must hold numbers in the shape (N, T, F), (N, T) or (T,).")
    axes = stated or _USUAL_AXES[array.ndim]
    if len(axes) != array.ndim:
        raise BenchmarkError(f"{file} has the shape {array.shape}, so --axes needs {array.ndim} names.")
    if not stated:
        _refuse_doubtful_axes(file, array, axes)

    # Append the axes that the file lacks, each of length 1, and put all three in the order (N, T, F).
    all_axes = axes + [name for name in _AXES if name not in axes]
    while array.ndim < 3:
        array = array[..., None]
    array = array.transpose([all_axes.index(name) for name in _AXES])

    whole = "series" not in axes
    if whole:
        _require_within_limits(file, WINDOW, array.shape[2])
        kept = array[:, : _MOST_VALUES // array.shape[2]]
    else:
        _require_within_limits(file, array.shape[1], array.shape[2])
        most = _MOST_VALUES // array[0].size
        chosen = np.random.default_rng(0).permutation(len(array))[:most]  # the series may be sorted
        kept = array[np.sort(chosen)]
    file.reading.counts[f"Values left out past the limit of {_MOST_VALUES:,}"] = array.size - kept.size
    series = list(np.array(kept, dtype=np.float64))
    return Recordings(series, _numbered(array.shape[2]), f"the axes are {','.join(axes)}", whole=whole)


def _refuse_doubtful_axes(file: InputFile, array: NDArray[Any], axes: Sequence[str]) -> None:
    """Refuse an array whose second axis may not be time.

    Time is in doubt if the channels could be steps and outnumber them, or if only another axis is smooth.
    """
    if array.ndim == 1:
        return
    first_200_of_each_axis = (slice(200),) * array.ndim
    corner = np.array(array[first_200_of_each_axis], dtype=np.float64)
    corner = np.nan_to_num(corner, posinf=0, neginf=0)
    rival_axes = [axis for axis, length in enumerate(array.shape) if axis != 1 and length >= FEWEST_STEPS]
    time_roughness = _roughness(corner, 1)
    rival_is_smoother = time_roughness > 0.2 and any(
        _roughness(corner, axis) < time_roughness / 2 for axis in rival_axes
    )
    too_few_steps = array.shape[1] < FEWEST_STEPS
    too_many_channels = 2 in rival_axes and array.shape[2] >= array.shape[1]
    if rival_is_smoother or too_few_steps or too_many_channels:
        other = "series,channels,time" if array.ndim == 3 else "time,channels"
        raise BenchmarkError(
            f"{file} has the shape {array.shape}, and its time axis is ambiguous. Give --axes {other} or "
            f"--axes {','.join(axes)}, or source.axes in a task file."
        )


def _roughness(values: NDArray[Any], axis: int) -> float:
    """Return about 1 if neighbours along the axis are unrelated, and near 0 if they are alike."""
    variance = values.var(axis).mean()
    if not variance:
        return 1
    mean_squared_step = np.square(np.diff(values, axis=axis)).mean()
    return float(mean_squared_step / (2 * variance))


def _from_ts(file: InputFile, roles: Roles) -> Recordings:
    if roles.group or roles.ignore:
        raise BenchmarkError(f"{file} has no columns to name as a group or to ignore.")
    series: list[NDArray[Any]] = []
    labels = []
    notes = []
    size = 0
    for values, label in ts_series(file):
        size += values.size
        if size > _MOST_VALUES:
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


def _windows(file: InputFile, recordings: Recordings) -> Recordings:
    """Cut one long recording into windows that do not overlap."""
    (recording,) = recordings.series
    count = len(recording) // WINDOW
    if not count:
        raise BenchmarkError(f"{file} reads as one recording of {len(recording)} steps, and one window needs {WINDOW}.")
    file.reading.counts["Steps left out after the last whole window"] = len(recording) % WINDOW
    windows = list(recording[: count * WINDOW].reshape(count, WINDOW, -1))
    form = f"windows of one recording; {recordings.form}"
    return replace(recordings, series=windows, labels=None, groups=None, form=form)


def _keep(file: InputFile, recordings: Recordings, kept: Sequence[bool], fault: str) -> Recordings:
    """Leave out the series that are not `kept`. If most are faulty, the file means something else: refuse it."""
    if sum(kept) < len(kept) / 2:
        cause = f"{file}: {len(kept) - sum(kept):,} of its {len(kept):,} series ({recordings.form}) have {fault}."
        raise BenchmarkError(" ".join([cause, *recordings.notes, *file.reading.notes()]))
    file.reading.counts[f"Series left out that have {fault}"] = len(kept) - sum(kept)
    labels = list(compress(recordings.labels, kept)) if recordings.labels else recordings.labels
    groups = list(compress(recordings.groups, kept)) if recordings.groups else recordings.groups
    return replace(recordings, series=list(compress(recordings.series, kept)), labels=labels, groups=groups)


def _without_gaps(file: InputFile, values: NDArray[Any]) -> NDArray[Any]:
    """Fill the gaps in place, by linear interpolation in time."""
    if np.isinf(values).any():
        raise BenchmarkError(f"{file} holds infinite values. Make them NaN, which counts as missing.")
    missing = np.isnan(values)
    steps = np.arange(values.shape[1])
    for row, channel in np.argwhere(missing.any(1)):
        known = ~missing[row, :, channel]
        values[row, :, channel] = np.interp(steps, steps[known], values[row, known, channel])
    file.reading.counts["Gaps filled from their neighbours in time"] = int(missing.sum())
    return values
