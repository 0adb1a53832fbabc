"""Texts in tables: delimited files, and rows of named values."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Split

from .base import Columns, Text
from .reading import MAX_LINE_CHARACTERS

Row = tuple[int, Mapping[str, Any]]
"""Where it stands in its file, and its values."""

_TEXT_NAMES = ("text", "review/text", "review text", "review", "sentence", "content", "body", "comment", "document")
_DELIMITERS = ",\t;|"
_HEAD_ROWS = 30
_WORDS_IN_PROSE = 5


def delimited_rows(file: Path, lines: Sequence[str], columns: Columns) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    names = [columns.text] if columns.text else _TEXT_NAMES
    named, _, start, delimiter = max(_header(lines, delimiter, names) for delimiter in _DELIMITERS)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    rows: list[Row] = []
    line = 1
    try:
        header = next(islice(reader, -start, None), [])
        keys = [_plain(name) for name in header]
        if repeated := [key for key in keys if key and keys.count(key) > 1]:
            raise BenchmarkError(f"{file}, line {reader.line_num}: two columns are called {repeated[0]!r}.")
        if not named and any(len(name.split()) > 2 * _WORDS_IN_PROSE for name in header):
            raise BenchmarkError(f"{file}, line {reader.line_num}: this is no header. Add one, with a column 'text'.")
        line = reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise BenchmarkError(
                    f"{file}, line {line}: {len(cells)} values under {len(header)} columns. "
                    f"Put quotes round any text that holds {delimiter!r}."
                )
            if any(cell.strip() for cell in cells) and cells != header:
                rows.append((line, dict(zip(header, [*cells, *[""] * len(header)], strict=False))))
            line = reader.line_num + 1
    except csv.Error as error:
        raise BenchmarkError(f"{file}, line {line}: {error}. Check its quotes.") from error
    return rows


def _header(lines: Sequence[str], delimiter: str, names: Sequence[str]) -> tuple[bool, int, int, str]:
    """The likeliest header row: one that names the text, or else the first that is as full as the data."""
    try:
        head = list(islice(csv.reader((f"{line}\n" for line in lines), delimiter=delimiter), _HEAD_ROWS))
    except csv.Error:
        head = []
    wanted = {_plain(name) for name in names}
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    usual = max(set(filled) - {0}, key=filled.count, default=0)
    for position, row in enumerate(head):
        like_a_title = usual > 1 and len(row) > 1 and not any(row[1:])
        if wanted & {_plain(cell) for cell in row} and not like_a_title:
            return True, filled[position], -position, delimiter
    position = next((at for at, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2), 1)), 0)
    steady = usual > 1 and filled.count(usual) > len(filled) / 2
    return False, usual * steady, -position, delimiter


def texts_of(file: Path, rows: Sequence[Row], columns: Columns, split: Split | None = None) -> Iterator[Text]:
    if not rows:
        raise BenchmarkError(f"{file} holds no rows.")
    present = list(dict.fromkeys(name for _, row in rows[:1000] for name in row))
    text = _column(file, present, columns.text) or _guess_text(file, present, rows[:1000])
    label, group = (_column(file, present, name) for name in (columns.label, columns.group))
    for place, row in rows:
        value = row.get(text)
        if value is not None and not isinstance(value, str | int | float):
            raise BenchmarkError(f"{file}, line {place}: {text!r} holds a {type(value).__name__}, not text.")
        if value is None or not str(value).strip():
            yield Text("")  # so that it is counted among those left out
            continue
        category, member = (_required(file, place, row, name) for name in (label, group))
        yield Text(str(value), category or "", split, member)


def _required(file: Path, place: int, row: Mapping[str, Any], name: str | None) -> str | None:
    if name is None:
        return None
    if row.get(name) is None or not str(row[name]).strip():
        raise BenchmarkError(f"{file}, line {place}: {name!r} is empty.")
    return str(row[name]).strip()


def _column(file: Path, present: Sequence[str], wanted: str | None) -> str | None:
    if wanted is None:
        return None
    for name in present:
        if _plain(name) == _plain(wanted):
            return name
    raise BenchmarkError(f"{file} has no column {wanted!r}. Its columns: {_listed(present)}.")


def _guess_text(file: Path, present: Sequence[str], rows: Sequence[Row]) -> str:
    def is_prose(name: str) -> bool:
        return sum(len(str(row.get(name) or "").split()) for _, row in rows) >= _WORDS_IN_PROSE * len(rows)

    named = [name for name in present if _plain(name) in _TEXT_NAMES]
    prose = [name for name in present if is_prose(name)]
    for candidates in ([name for name in named if name in prose], prose, named, present):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            break
    raise BenchmarkError(f"{file}: which column holds the text? Give --text-column, one of: {_listed(present)}.")


def _plain(name: str) -> str:
    return " ".join(str(name).casefold().replace("_", " ").split())


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30])
