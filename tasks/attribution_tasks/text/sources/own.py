"""A user's own texts."""

from collections.abc import Iterator
from pathlib import Path

from attribution_benchmark.data import SPLIT_NAMES, Survey

from ...reading.delimited import Row
from ...reading.files import InputFile, input_files, survey_encodings
from ...reading.rows import TABLE_SUFFIXES, rows_of
from ...shared import hub
from .base import Columns, Text, TextSource, expected_names, texts_of

_LARGE_BYTES = 2**26
MOST_TEXTS = 100_000
"""Of a large source, a sample of this many is kept."""


class OwnTexts(TextSource):
    """Your own texts: CSV, .xlsx, JSON, Parquet or one text a line, zipped or not; a `datasets` folder; or hf:NAME."""

    def resolve(self, given: str, downloads: Path) -> Path:
        return hub.saved_dataset(given, downloads) or super().resolve(given, downloads)

    def survey(self, path: Path, encoding: str | None) -> Survey:
        survey = Survey() if hub.is_saved_dataset(path) else survey_encodings(input_files(path, encoding))
        packed = (".gz", ".zip", ".xlsx", ".parquet")
        size = sum(
            file.stat().st_size * (4 if file.suffix.lower() in packed else 1) for file in self.files(path).values()
        )
        if size <= _LARGE_BYTES:
            return survey
        return survey.model_copy(update={"settings": survey.settings | {"most_texts": MOST_TEXTS}})

    def texts(self, path: Path, columns: Columns, encoding: str | None = None) -> Iterator[Text]:
        if hub.is_saved_dataset(path):
            for split, dataset in hub.load_splits(path):
                yield from texts_of(path, enumerate(dataset, 1), columns, split)
            return
        files = input_files(path, encoding)
        for file in files:
            named_by_split = path.is_dir() or len(files) > 1
            split = SPLIT_NAMES.get(file.name.lower().partition(".")[0]) if named_by_split else None
            yield from texts_of(file, _rows(file, columns), columns, split)

    def describe(self, path: Path) -> str:
        return f"your texts in {path.name}"


def _rows(file: InputFile, columns: Columns) -> Iterator[Row]:
    if file.suffix in TABLE_SUFFIXES:
        return rows_of(file, expected_names(columns))
    return ((number, {"text": line}) for number, line in enumerate(file.lines(), 1) if line.strip())


TEXTS = OwnTexts()
