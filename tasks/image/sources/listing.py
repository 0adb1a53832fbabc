"""A table that lists image files, with their labels, groups and splits."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import SPLIT_NAMES

from ...reading.delimited import column, listed, plain
from ...reading.files import InputFile
from ...reading.rows import rows_of
from .photo import Photo

_NAMES = {
    "path": ("path", "file", "filename", "file name", "filepath", "file path", "image", "image path"),
    "label": ("label", "class", "category"),
    "group": ("group", "patient", "patient id", "subject", "subject id"),
    "split": ("split",),
}


def listed_photos(file: InputFile, label: str | None = None, group: str | None = None) -> list[Photo]:
    """Paths are relative to the table. Columns are known by their usual names, unless a task file names them."""
    if not (rows := list(rows_of(file, _NAMES["path"]))):
        raise BenchmarkError(f"{file} lists no images.")
    present = list(rows[0][1])
    chosen = {"path": None, "label": label, "group": group, "split": None}
    columns = {
        role: column(file, present, name) if name else _usual(file, present, role) for role, name in chosen.items()
    }
    if not columns["path"]:
        raise BenchmarkError(f"{file} needs a column called 'path'. Its columns: {listed(present)}.")
    return [
        _photo(file, line, {role: _cell(row, name) for role, name in columns.items() if name}) for line, row in rows
    ]


def _usual(file: InputFile, present: Sequence[str], role: str) -> str | None:
    found = [name for name in present if plain(name) in _NAMES[role]]
    exact = [name for name in found if plain(name) == role]
    if len(exact or found) > 1:
        raise BenchmarkError(f"{file}: {listed(found)} could each hold the {role}. Call one of them {role!r}.")
    return next(iter(exact or found), None)


def _cell(row: Mapping[str, Any], name: str) -> str:
    return "" if row.get(name) is None else str(row[name]).strip()


def _photo(file: InputFile, line: int, cells: Mapping[str, str]) -> Photo:
    for role in ("path", "group"):
        if cells.get(role) == "":
            raise BenchmarkError(f"{file}, line {line}: the {role} is empty.")
    path = file.path.parent / Path(PureWindowsPath(cells["path"]).as_posix()).expanduser()
    if not path.is_file():
        raise BenchmarkError(f"{file}, line {line}: there is no file {path}.")
    if (split := cells.get("split", "").lower()) and split not in SPLIT_NAMES:
        raise BenchmarkError(f"{file}, line {line}: the split must be train, validation or test, not {split!r}.")
    group = cells["group"].casefold() if "group" in cells else None
    return Photo(path, cells.get("label", ""), SPLIT_NAMES.get(split), group=group)
