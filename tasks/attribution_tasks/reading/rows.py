"""The rows of a table in any of the usual formats."""

import json
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

from attribution_benchmark import BenchmarkError

from .delimited import delimited_rows
from .files import UNREAD_SUFFIXES, InputFile
from .header import Cells, Row, require_few_columns, rows_under_header

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson")


def rows_of(file: InputFile, expected: Collection[str] = ()) -> Iterator[Row]:
    """Return a table's rows. A file with an unknown ending is read as a delimited file.

    `expected` are names that mark the header of a table of words.
    """
    if file.suffix in (*UNREAD_SUFFIXES, ".npy", ".ts"):
        raise BenchmarkError(f"{file}: a table is not read from {file.suffix} files. Save it as CSV, .xlsx or Parquet.")
    if file.suffix == ".xlsx":
        return rows_under_header(file, _sheet(file), expected)
    if file.suffix == ".parquet":
        return _parquet(file)
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return _json(file)
    return delimited_rows(file, expected)


def _sheet(file: InputFile) -> Iterator[Cells]:
    import openpyxl

    with file.open() as stream:
        try:
            unpacked_size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            file.require_within_limit(unpacked_size)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if _has_data(sheet)]
            if len(sheets) > 1:
                titles = ", ".join(repr(sheet.title) for sheet in sheets)
                raise BenchmarkError(f"{file} has several sheets with data: {titles}. Save the one to read by itself.")
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                    yield number, ["" if cell is None else str(cell) for cell in cells]
        except (KeyError, SyntaxError, ValueError, zipfile.BadZipFile) as error:
            raise BenchmarkError(f"{file} is not a valid .xlsx file: {error}") from error


def _has_data(sheet: Any) -> bool:
    first_rows = sheet.iter_rows(max_row=50, values_only=True)
    return any(any(cells) for cells in first_rows)


def _parquet(file: InputFile) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    with file.open() as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream)
            require_few_columns(file, len(table.schema_arrow))
            number = 0
            for batch in table.iter_batches(1024):
                for row in batch.to_pylist():
                    number += 1
                    yield number, row
        except pyarrow.ArrowException as error:
            raise BenchmarkError(f"{file} is not a readable Parquet file: {error}") from error


def _json(file: InputFile) -> Iterator[Row]:
    """Yield the rows of one array, which may be a single long line, or of a file with a value on each line."""
    with file.open_text() as text:
        is_array = text.read(4096).lstrip("\ufeff \t\r\n").startswith("[")
    values = _array_items(file) if is_array else _line_values(file)
    for place, value in values:
        if not isinstance(value, dict | str):
            raise BenchmarkError(f"{file}, {'item' if is_array else 'line'} {place}: expected an object or a string.")
        row = value if isinstance(value, dict) else {"text": value}
        require_few_columns(file, len(row))
        yield place, row


def _array_items(file: InputFile) -> Iterator[tuple[int, Any]]:
    import ijson

    with file.open_text() as text:
        items = ijson.sendable_list()
        parser = ijson.items_coro(items, "item", use_float=True)
        count = 0
        size = 0
        try:
            while block := text.read(2**16):
                size += len(block)
                file.require_within_limit(size)
                parser.send(block.encode())
                yield from enumerate(items, count + 1)
                count += len(items)
                items.clear()
            parser.close()
        except ijson.JSONError as error:
            cause = str(error).strip().splitlines()[0]
            raise BenchmarkError(f"{file}, item {count + len(items) + 1}: not JSON: {cause}") from error


def _line_values(file: InputFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            yield number, json.loads(line)
        except json.JSONDecodeError as error:
            raise BenchmarkError(f"{file}, line {number}: not JSON: {error.msg}.") from error
        except (RecursionError, ValueError) as error:
            raise BenchmarkError(f"{file}, line {number}: JSON that is too deep or too long to read.") from error
