"""A user's own texts."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import SPLIT_NAMES
from attribution_benchmark.tasks import hub

from .base import Columns, Text, TextSource
from .reading import read_lines, suffix
from .tables import Row, delimited_rows, texts_of


class OwnTexts(TextSource):
    """Your own texts: CSV, TSV, JSON Lines, Parquet, one text a line, a `datasets` folder or hf:NAME."""

    def resolve(self, given: str, downloads: Path) -> Path:
        return hub.saved_dataset(given, downloads) or super().resolve(given, downloads)

    def texts(self, path: Path, columns: Columns) -> Iterator[Text]:
        if hub.is_saved_dataset(path):
            for split, dataset in hub.load_splits(path):
                yield from texts_of(path, list(enumerate(dataset.to_list(), 1)), columns, split)
            return
        for file in self.files(path).values():
            split = SPLIT_NAMES.get(file.name.lower().partition(".")[0]) if path.is_dir() else None
            yield from texts_of(file, _rows(file, columns), columns, split)

    def describe(self, path: Path) -> str:
        return f"your texts in {path.name}"


def _rows(file: Path, columns: Columns) -> Sequence[Row]:
    kind = suffix(file)
    if kind == ".parquet":
        return _parquet(file)
    if kind in (".xls", ".xlsx", ".ods"):
        raise BenchmarkError(f"{file} is a spreadsheet. Save it as CSV.")
    lines = read_lines(file)
    if kind in (".csv", ".tsv"):
        return delimited_rows(file, lines, columns)
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if kind not in (".json", ".jsonl", ".ndjson"):
        return [(number, {"text": line}) for number, line in numbered]
    if numbered and numbered[0][1].lstrip().startswith("["):
        return [_record(file, place, value) for place, value in enumerate(_json(file, 1, "\n".join(lines)), 1)]
    return [_record(file, number, _json(file, number, line)) for number, line in numbered]


def _json(file: Path, first_line: int, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise BenchmarkError(f"{file}, line {first_line + error.lineno - 1}: not JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise BenchmarkError(f"{file}, line {first_line}: JSON that is too deep or too long to read.") from error


def _record(file: Path, place: int, value: Any) -> Row:
    if not isinstance(value, dict | str):
        raise BenchmarkError(f"{file}, line {place}: expected an object or a string.")
    return place, value if isinstance(value, dict) else {"text": value}


def _parquet(file: Path) -> list[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        return list(enumerate(pyarrow.parquet.read_table(file).to_pylist(), 1))
    except pyarrow.ArrowException as error:
        raise BenchmarkError(f"{file} is not a readable Parquet file: {error}") from error


TEXTS = OwnTexts()
