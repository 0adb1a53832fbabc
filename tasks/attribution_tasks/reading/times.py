"""Times as people write them, in a column or in headings, as numbers that put steps in order."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

_DAY = 86_400
_DAY_AND_MONTH = r"\d\d?[-./]\d\d?\.?|\d\d?[- ][A-Za-z]+|[A-Za-z]+ \d\d?"
_CLOCK = r"(\d+ days? )?\d+:\d\d(:\d\d(\.\d+)?)?"
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d/%b/%Y", "%d/%b/%y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y")
_MONTHS = ("%m/%Y", "%b/%Y", "%B/%Y", "%b/%y")
_HOURS = ("", "/%H/%M", "/%H/%M/%S", "/%H/%M/%S/%f", "/%I/%M/%p", "/%I/%M/%S/%p")


def seconds_of(cells: Sequence[str], where: str) -> NDArray[np.float64] | None:
    """Convert dates or times of day to seconds, with NaN for a cell that is neither.

    The result is None if the first cell is neither. An offset such as +02:00 is honoured. `where` begins the
    message if day and month cannot be told apart.
    """
    written = pd.Series(cells, dtype=object)
    if written.str.fullmatch(_CLOCK).all():
        with_seconds = written.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        lengths = pd.to_timedelta(with_seconds, errors="coerce")
        seconds = lengths.dt.total_seconds().to_numpy()
        return _past_the_turn(seconds, _DAY) if seconds.max() < _DAY else seconds
    if re.match(r"\d{4}[-./]\d|\d{8}($|[T ])", cells[0]):
        seconds = _seconds(written, "ISO8601")
        return seconds if np.isfinite(seconds[0]) else None
    yearless = written.str.fullmatch(_DAY_AND_MONTH).all()
    written = written.str.replace(r"\W+", "/", regex=True).str.strip("/")
    leap = yearless and written.str.fullmatch("29/(0?2|feb.*)|(0?2|feb.*)/29", case=False).any()
    if yearless:
        written += "/2000" if leap else "/2001"
    forms = [date + hour for date, hour in product(_DATES, _HOURS)]
    forms += _MONTHS
    readings = []
    for form in forms:
        fits_first_cell = np.isfinite(_seconds(written[:1], form)[0])
        if fits_first_cell:
            readings.append(_seconds(written, form))
    if not readings:
        return None
    best, *others = sorted(readings, key=lambda reading: np.isnan(reading).sum())
    if any(np.isfinite(other).all() and (other != best).any() for other in others):
        raise BenchmarkError(
            f"{where}: {cells[-1]!r} could have its day or its month first. Write dates as 2024-01-31."
        )
    if yearless:
        days = 366 if leap else 365
        return _past_the_turn(best, days * _DAY)
    return best


def _seconds(written: Any, form: str) -> NDArray[np.float64]:
    moments = pd.to_datetime(written, format=form, utc=True, errors="coerce")
    return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _past_the_turn(seconds: NDArray[Any], period: int) -> NDArray[Any]:
    """Unwrap times that are written in order, so that they go on past midnight, or past the new year."""
    onward = np.unwrap(seconds, period=period)
    moves = np.diff(onward)
    in_order = max((moves >= 0).sum(), (moves <= 0).sum()) > 0.9 * len(moves)
    return onward if in_order else seconds


def time_order(times: NDArray[Any]) -> NDArray[np.intp]:
    """Return the indices that put times in order.

    Repeated stamps keep the file's order, and so do those of a clock that was set back, as when summer time ends.
    """
    moves = np.diff(times)
    _, first_occurrences = np.unique(times, return_index=True)
    falls = np.flatnonzero(moves < 0) + 1
    if len(falls) < (moves > 0).sum() / 10 and not np.isin(falls, first_occurrences).any():
        return np.arange(len(times))
    return np.argsort(times, kind="stable")


def steps_of(times: NDArray[Any], longest_pause: int) -> NDArray[np.int64]:
    """Return the step of each of some ordered times. A wait of several usual intervals skips steps."""
    waits = np.diff(times)
    usual = np.quantile(waits[waits > 0], 0.5, method="lower") if (waits > 0).any() else 1
    strides = np.clip(np.rint(waits / usual), 1, longest_pause)
    return np.append(0, strides).cumsum().astype(np.int64)
