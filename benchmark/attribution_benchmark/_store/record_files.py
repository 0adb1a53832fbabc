"""Finding result files, and reading their JSON within limits. A file from anyone can claim any size."""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from .._base.errors import BenchmarkError

MAX_BYTES = 64 * 2**20
MAX_TRIALS = 2_000
MAX_SAMPLES = 100_000
"""Over all of a result's trials."""
_MAX_VALUES = 8_000_000
"""A constant column, which is stored as one value, counts once for each sample."""
_MAX_OTHER_VALUES = 1_000_000
"""Outside the samples' columns."""
_MAX_CONTAINERS = 200_000

_NAME = re.compile(r"[^.]+\.json(\.gz)?")
"""Other records have a second suffix, as in NAME.gallery.json."""
_BOARD = re.compile(r".+-v\d+\.\d+-[\w-]+")
_HEAD_BYTES = 4096
_SAYS_RESULT = re.compile(rb'"format"\s*:\s*"result"')
_STARTS_AS_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*[\[{]")
_GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)


def result_files(path: Path) -> list[Path]:
    """Return the one file at `path`, or the result files of a leaderboard's folder or of a run's."""
    if path.is_file():
        return [path]
    for root in (path / "results", path):
        files = files_in(root)
        for folder in sorted(root.glob("*/")):
            files.extend(files_in(folder))
        if files:
            return files
    raise BenchmarkError(f"There are no results in {path}.")


def files_in(folder: Path) -> list[Path]:
    """Return a folder's result files, damaged ones included. Other JSON files are passed over, except on a board."""
    files = [file for file in sorted(folder.glob("*.json*")) if _NAME.fullmatch(file.name) and file.is_file()]
    if _BOARD.fullmatch(folder.name):
        return files
    results = set(filter(_says_it_is_a_result, files))
    if not results:
        return []
    # Beside results, a file that is not even JSON is likely one that was damaged, and must not just vanish.
    return [file for file in files if file in results or not _STARTS_AS_JSON.match(_head_of(file, _HEAD_BYTES))]


def read_json(file: Path) -> Any:
    """Return a stored record's value, unless it is over a limit."""
    content = _content_of(file)
    # Counting bytes is quick, and bounds what the parser will build.
    containers = content.count(b"[") + content.count(b"{")
    values = content.count(b",") + 1
    _require_at_most(file, containers, _MAX_CONTAINERS, "lists and objects")
    _require_at_most(file, values, _MAX_VALUES, "values")
    try:
        stored = from_json(content.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise BenchmarkError(f"{file} is not JSON in UTF-8: {error}") from error
    _check_samples(file, stored, values)
    return stored


def fault_of(file: Path, error: BenchmarkError) -> str:
    """Reword an error that begins with a file's path as a fault of that file: "it ..."."""
    return f"it{str(error).removeprefix(str(file)).rstrip('.')}"


def _check_samples(file: Path, stored: Any, values: int) -> None:
    """Refuse a record whose columns would make too many objects. Any other damage is left for validation."""
    trials = stored.get("trials") if isinstance(stored, dict) else None
    if not isinstance(trials, list):
        trials = []
    _require_at_most(file, len(trials), MAX_TRIALS, "trials")
    samples = cells = listed = 0
    for trial in trials:
        scores = trial.get("scores") if isinstance(trial, dict) else None
        table = scores.get("samples") if isinstance(scores, dict) else None
        if isinstance(table, list):
            samples += len(table)
        elif isinstance(table, dict):
            columns = _columns_of(table)
            lengths = [len(column) for column in columns if isinstance(column, list)]
            rows = max(lengths, default=0)
            samples += rows
            cells += rows * len(columns)
            listed += sum(lengths)
    _require_at_most(file, samples, MAX_SAMPLES, "samples")
    _require_at_most(file, cells, _MAX_VALUES, "values")
    _require_at_most(file, values - listed, _MAX_OTHER_VALUES, "values outside its samples")


def _columns_of(table: dict[str, Any]) -> list[Any]:
    """Return a table's columns at any depth. A group of columns, such as `metrics`, counts as one too."""
    columns = []
    groups = [table]
    while groups:
        for column in groups.pop().values():
            columns.append(column)
            if isinstance(column, dict):
                groups.append(column)
    return columns


def _require_at_most(file: Path, count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise BenchmarkError(f"{file} holds more than the limit of {limit:,} {noun}.")


def _content_of(file: Path) -> bytes:
    try:
        content = _first_bytes(file, MAX_BYTES + 1)
    except _GZIP_ERRORS as error:
        raise BenchmarkError(f"{file} is a damaged gzip file: {error}") from error
    if len(content) > MAX_BYTES:
        raise BenchmarkError(f"{file} holds more than the limit of {MAX_BYTES >> 20} MiB of JSON.")
    return content


def _says_it_is_a_result(file: Path) -> bool:
    # The format comes first, unless another program has put the keys in another order.
    return any(_SAYS_RESULT.search(_head_of(file, count)) for count in (_HEAD_BYTES, MAX_BYTES))


def _head_of(file: Path, count: int) -> bytes:
    try:
        return _first_bytes(file, count)
    except (*_GZIP_ERRORS, PermissionError):
        return b""


def _first_bytes(file: Path, count: int) -> bytes:
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
        return stream.read(count)
