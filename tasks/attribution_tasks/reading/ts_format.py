"""The .ts format of the UCR and UEA archives. Its own libraries, aeon and sktime, are too heavy for one reader."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError

from .files import InputFile


def ts_series(file: InputFile) -> Iterator[tuple[NDArray[np.float64], str]]:
    """Yield each series as (T, F), with NaN for a gap, and its label, which is empty if the file has none."""
    lines = _lines_without_comments(file)
    stated = set()
    for number, line in lines:
        if not line.startswith("@"):
            raise BenchmarkError(f"{file}, line {number}: a .ts file has only lines that begin with @ before @data.")
        if line.lower() == "@data":
            break
        stated.add(" ".join(line.lower().split()[:2]))
    if "@timestamps true" in stated:
        raise BenchmarkError(f"{file} has time stamps, which are not read. Save a CSV with the columns id and time.")
    labelled = "@classlabel true" in stated or "@targetlabel true" in stated
    width = None
    for number, line in lines:
        channels = line.split(":")
        label = channels.pop().strip() if labelled else ""
        width = width or len(channels)
        try:
            values = np.array([channel.replace("?", "nan").split(",") for channel in channels], dtype=np.float64)
        except ValueError:
            values = np.empty(0)
        if not values.size or len(channels) != width:
            raise BenchmarkError(
                f"{file}, line {number}: expected {width or 1} channels of equally many numbers, with a colon after "
                "each but the last, and before the label if the file states one."
            )
        yield values.T, label


def _lines_without_comments(file: InputFile) -> Iterator[tuple[int, str]]:
    for number, raw_line in enumerate(file.lines(), 1):
        line = raw_line.strip()
        if line and not line.startswith(("#", "%")):
            yield number, line
