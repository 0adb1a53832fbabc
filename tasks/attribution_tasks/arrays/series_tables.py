"""Series in a table: a row for each series, or a row for each step."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from ..reading.files import InputFile
from ..reading.header import is_number, listed, plain
from ..reading.numbers import numbers_in
from ..reading.times import seconds_of, steps_of, time_order
from .columns import IDENTIFIER, TableColumns, is_clock, read_columns, rows_of_data
from .sources import FEWEST_STEPS, WINDOW, Recordings, Roles

_ID = re.compile(r"id|series|instance|sample|(?!row ).+ id|patient|subject")
_TIME = re.compile(r"t|ds|step|date|date ?time|time ?(stamp|step)?")
_CHANNEL = re.compile(r"channel|variable|sensor")
_STEP_HEADING = re.compile(r"(?P<before>.*?)(?P<step>[-+]?\d+(\.\d+)?)(?P<after>\D*)")


def series_in_table(file: InputFile, roles: Roles, axes: Sequence[str] | None) -> Recordings:
    found = read_columns([file], roles)
    columns = found.table.columns
    identities, channels = _series_columns(found, roles), found.named(_CHANNEL)
    lagged = found.named(re.compile(r"t[-+]1"))  # then t is a step
    timed = [name for name in found.named(_TIME) if not (lagged and plain(name) == "t")] or found.dated()
    found.leave_out([name for name in found.named(IDENTIFIER) if name not in (*identities, *timed)], "as identifiers")
    numbers = numbers_in(found.table, [name for name in found.inputs if name not in (*identities, *channels, *timed)])
    if not numbers:
        raise BenchmarkError(" ".join([f"{file} has no readings among {listed(columns)}.", *found.notes()]))
    rows = np.flatnonzero(rows_of_data(file, numbers, len(found.table.places)))
    repeating = [name for name in identities if len(set(columns[name])) < len(columns[name])]
    steps = _step_headings(file, list(numbers)) if len(numbers) >= FEWEST_STEPS else {}
    heading = next(iter(steps.values()))[0] if steps else ""
    heads_channels = bool(re.search(r"\b(ch|channel|sensor)$", heading))
    if axes:
        wide = axes[0] == "series"
    elif channels or (repeating and (timed or heads_channels or not steps)):
        wide = False
    elif steps and not heads_channels and (heading == "time" or not timed):
        wide = True
    elif (timed and (heads_channels or not steps)) or not (identities or len(numbers) >= FEWEST_STEPS):
        wide = False
    else:
        raise BenchmarkError(
            f"{file}: its {len(numbers)} columns of numbers could be steps or channels. Give --axes series,time if "
            "each row is a series, or --axes time,channels if each row is a step."
        )
    if wide:
        found.leave_out([name for name in found.inputs if name not in numbers], "as no step")
        return _wide(file, found, {name: values[rows] for name, values in numbers.items()}, steps, rows)
    identity = _only(file, [name for name in repeating if plain(name) == "id"] or repeating, "series")
    found.leave_out([name for name in identities if name != identity], "as identifiers")
    return _long(file, found, numbers, rows, identity, _only(file, channels, "channel"), timed)


def _series_columns(found: TableColumns, roles: Roles) -> list[str]:
    """Those that may tell series apart. A task file may have set one aside, as the group's column for example."""
    names = [name for name in found.table.columns if plain(name) == "id"]
    names += [name for name in found.named(_ID) if name not in names]
    return names or [name for name in found.table.columns if roles.group and plain(name) == plain(roles.group)]


def _only(file: InputFile, names: Sequence[str], part: str) -> str | None:
    if len(names) > 1:
        raise BenchmarkError(f"{file}: {listed(names)} could each name the {part}. Keep one, or use source.ignore.")
    return next(iter(names), None)


def _step_headings(file: InputFile, names: Sequence[str]) -> dict[str, tuple[str, float]]:
    """The channel and the time that each heading states. Dates and times of day are of the one channel "time"."""
    shapes = [re.sub(r"\d+", "0", re.sub(r"[A-Za-z]+", "a", name)) for name in names]
    usual = mode(shapes)
    alike = [name for name, shape in zip(names, shapes, strict=True) if shape == usual]
    if not _are_plain_numbers(alike) and (seconds := seconds_of(alike, f"{file}, the header")) is not None:
        return {name: ("time", second) for name, second in zip(alike, seconds, strict=True) if np.isfinite(second)}
    channels: dict[str, dict[str, float]] = defaultdict(dict)
    for name in names:
        if heading := _STEP_HEADING.fullmatch(re.sub(r"(?<![a-z])t(?=\)?$)", "t+0", plain(name))):
            before, step = heading["before"].strip(" ."), float(heading["step"])
            if re.search(r"(?<![a-z])lag$", before):
                step = -abs(step)
            channels[before + heading["after"]][name] = step
    steps: dict[str, tuple[str, float]] = {}
    for channel, members in channels.items():
        # In t-3 the hyphen is a minus, and in day-3 it is not, unless the headings count down.
        counts_down = list(members.values()) == sorted(members.values())
        joined = max(members.values()) <= 0 and not (counts_down or re.search(r"^$|^\W|\b(t|lag)\b", channel))
        if len(members) >= FEWEST_STEPS:
            steps |= {name: (channel, -step if joined else step) for name, step in members.items()}
    return steps


def _are_plain_numbers(cells: Sequence[str]) -> bool:
    """Dates such as 01.02 and 20240131 are not."""
    return all(is_number(cell) and not re.fullmatch(r"(19|20)\d{6}|\d+\.\d+\.\d*", cell) for cell in cells)


def _wide(
    file: InputFile,
    found: TableColumns,
    numbers: Mapping[str, NDArray[Any]],
    steps: Mapping[str, tuple[str, float]],
    rows: NDArray[Any],
) -> Recordings:
    """A row for each series. Headings such as x_0 and y_0 tell channels apart."""
    names = list(numbers)
    steps = steps or {name: ("", position) for position, name in enumerate(names)}
    found.leave_out([name for name in names if name not in steps], "as no step")
    if re.fullmatch(r"column \d+|0", names[0]):  # with no names, the archives put labels at one end
        usual = np.median([len(np.unique(values)) for values in numbers.values()])
        ends = {name: numbers[name] for name in (names[0], names[-1]) if (numbers[name] % 1 == 0).all()}
        found.leave_out([name for name, values in ends.items() if 1 < len(np.unique(values)) < usual / 4], "as labels")
        if is_clock("", numbers[names[0]]) and not is_clock("", numbers[names[1]]):
            found.leave_out(names[:1], "as row numbers")
    steps = {name: steps[name] for name in found.inputs}
    channels = list(dict.fromkeys(channel for channel, _ in steps.values()))
    times = np.unique([time for _, time in steps.values()])
    if len(steps) != len(set(steps.values())) or len(steps) != len(channels) * len(times):
        raise BenchmarkError(f"{file}: its headings repeat a step, or the channels {listed(channels)} differ in steps.")
    values = np.empty((len(times), len(rows), len(channels)))
    for name, (channel, time) in steps.items():
        values[np.searchsorted(times, time), :, channels.index(channel)] = numbers[name]
    series = list(_spread(file, values, times).swapaxes(0, 1))
    labels, groups = (cells and [cells[row] for row in rows] for cells in (found.labels, found.groups))
    names = channels if len(channels) > 1 else ["value"]
    return Recordings(series, names, "a row for each series", labels, groups, found.notes(), wide=True)


def _long(
    file: InputFile,
    found: TableColumns,
    numbers: Mapping[str, NDArray[Any]],
    rows: NDArray[Any],
    identity: str | None,
    channel: str | None,
    timed: Sequence[str],
) -> Recordings:
    """A row for each step, or for each step of each channel. Without an `identity` it is one recording."""
    table = found.table
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in rows.tolist():
        key, kind = (plain(table.columns[name][row]) if name else "" for name in (identity, channel))
        members[key][kind].append(row)
    if table.cut and len(members) > 1:
        members.popitem()  # it may be cut short
    times = _times(file, found, timed, rows) if timed else None
    longest = max((each for by_kind in members.values() for each in by_kind.values()), key=len)
    if times is not None:
        _refuse_mixed_series(file, found, longest, times[longest], timed)
    clocks = [name for name, values in numbers.items() if is_clock(name, values[longest])]
    found.leave_out(clocks if len(clocks) < len(numbers) else [], "as row numbers or clocks")
    found.leave_out(
        [name for name in found.inputs if name not in (*numbers, identity, channel, *timed)], "as not numbers"
    )
    readings = [name for name in found.inputs if name in numbers]
    values = np.stack([numbers[name] for name in readings], axis=1)
    kinds = sorted({kind for by_kind in members.values() for kind in by_kind})
    series = [_aligned(file, values, times, [by_kind[kind] for kind in kinds]) for by_kind in members.values()]
    names = [kind if kind and len(readings) == 1 else f"{kind} {name}".strip() for kind in kinds for name in readings]
    firsts = [min(min(each) for each in by_kind.values() if each) for by_kind in members.values()]
    labels, groups = (cells and [cells[row] for row in firsts] for cells in (found.labels, found.groups))
    form = f"steps in the order of {listed(timed)}" if timed else "steps in the order of the rows"
    return Recordings(series, names, form, labels, groups, found.notes(), whole=not identity)


def _times(file: InputFile, found: TableColumns, timed: Sequence[str], rows: NDArray[Any]) -> NDArray[Any]:
    """From one column, or from one of dates and one of times of day."""
    table, dated = found.table, found.dated()
    if len(timed) != 2 or timed[0] not in dated or ":" not in table.columns[timed[1]][rows[0]]:
        _only(file, timed, "time")
    cells = [" ".join(table.columns[name][row] for name in timed) for row in rows]
    times = np.full(len(table.places), np.nan)
    is_date = plain(timed[0]) == "date" or not _are_plain_numbers(cells[:1000])
    if is_date and (seconds := seconds_of(cells, f"{file}, the column {timed[0]!r}")) is not None:
        times[rows] = seconds
    else:
        times = numbers_in(table, timed).get(timed[0], times)
    for row in rows[np.isnan(times[rows])].tolist():
        cause = "is not a time, or not written as the others are. To keep the rows' order, name it in source.ignore"
        raise table.fault(row, timed[0], cause)
    return times


def _refuse_mixed_series(
    file: InputFile, found: TableColumns, rows: Sequence[int], times: NDArray[Any], timed: Sequence[str]
) -> None:
    """Times may repeat because a clock is coarse, but not because another column tells several series apart."""
    most = np.unique(times, return_counts=True)[1].max()
    for name in [*found.inputs, *found.left_out["as identifiers"]] if most > 1 else ():
        cells = [found.table.columns[name][row] for row in rows]
        if len(set(cells)) <= 2 * most and len(set(zip(times.tolist(), cells, strict=True))) == len(rows):
            raise BenchmarkError(
                f"{file}: {listed(timed)} repeats for each {name!r}. Call that column 'id' if it tells series apart, "
                "or 'channel' if it tells channels apart. If neither, name it in source.ignore."
            )


def _aligned(
    file: InputFile, values: NDArray[Any], times: NDArray[Any] | None, channels: Sequence[Sequence[int]]
) -> NDArray[Any]:
    """One series (T, F) from the rows of each of its channels, over the time for which all of them ran."""
    stamps = [np.arange(len(rows)) if times is None else times[rows] for rows in channels]
    if all(np.array_equal(each, stamps[0]) for each in stamps):
        order = time_order(stamps[0])
        return _spread(file, np.hstack([values[rows][order] for rows in channels]), stamps[0][order])
    shared = reduce(np.union1d, stamps)
    start, end = max(each.min(initial=np.inf) for each in stamps), min(each.max(initial=-np.inf) for each in stamps)
    shared = shared[(start <= shared) & (shared <= end)]
    if len(shared) > 1.5 * max(map(len, stamps)) or any(len(np.unique(each)) < len(each) for each in stamps):
        raise BenchmarkError(f"{file}: its channels are not stamped at the same times. Resample them to one clock.")
    aligned = np.full((len(shared), len(channels), values.shape[1]), np.nan)
    for at, (rows, each) in enumerate(zip(channels, stamps, strict=True)):
        inside = np.isin(each, shared)
        aligned[np.searchsorted(shared, each[inside]), at] = values[rows][inside]
        file.reading.counts["Rows left out at times that only some channels cover"] += int((~inside).sum())
    return _spread(file, aligned.reshape(len(shared), len(channels) * values.shape[1]), shared)


def _spread(file: InputFile, values: NDArray[Any], times: NDArray[Any]) -> NDArray[Any]:
    """Put each row of `values` at its step, with NaN at the steps between. A long pause is shortened."""
    if not len(times):
        return values
    file.reading.counts["Steps that repeat a time, and keep the file's order"] += len(times) - len(np.unique(times))
    steps = steps_of(times, longest_pause=2 * WINDOW)
    spread = np.full((steps[-1] + 1, *values.shape[1:]), np.nan)
    spread[steps] = values
    return spread
