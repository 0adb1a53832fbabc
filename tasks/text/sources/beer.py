"""BeerAdvocate, in the four forms in which it goes round."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Download, Survey

from ...reading.delimited import delimited_rows
from ...reading.files import InputFile, input_files, survey_encodings
from .base import Columns, Text, TextSource
from .columns import texts_of
from .standard_reviews import HELD_OUT, StandardReviews

_LEI = re.compile(r"(?:[\d.]+ +){4}[\d.]+\t(.*)")
_SNAP = re.compile(r"((?:beer|review|user)/\w+):(.*)")
_TEXT = "review/text"


class Beer(TextSource):
    """BeerAdvocate reviews (McAuley, Leskovec and Jurafsky): one file or a folder, plain or gzipped."""

    download = Download(
        urls=("http://people.csail.mit.edu/taolei/beer/",),
        files=tuple(HELD_OUT),
        terms=(
            "BeerAdvocate was collected by McAuley, Leskovec and Jurafsky, and this copy was prepared by Lei, "
            "Barzilay and Jaakkola. The reviews' owner had the original withdrawn; the copy is offered for "
            "research only. No checksum is published and the address is plain HTTP, so each run checks the text."
        ),
    )
    standard = StandardReviews()

    def survey(self, path: Path, encoding: str | None) -> Survey:
        """The published files are in UTF-8, which goes without saying."""
        survey = survey_encodings(input_files(path, encoding))
        return survey if survey.settings or survey.notes else Survey()

    def texts(self, path: Path, columns: Columns, encoding: str | None = None) -> Iterator[Text]:
        """Ratings are not read: every task on these reviews reassigns its labels at random."""
        for file in input_files(path, encoding):
            head, lines = list(islice(file.lines(), 30)), file.lines()
            first = next((line.strip() for line in head if line.strip()), "")
            if _LEI.fullmatch(first):
                yield from _lei(file, lines)
            elif first.startswith("{"):
                yield from _mcauley(file, lines)
            elif _SNAP.fullmatch(first):
                yield from _snap(file, lines)
            elif any(_TEXT in line.lower() for line in head):
                yield from texts_of(file, delimited_rows(file, [_TEXT]), Columns(text=_TEXT))
            else:
                raise BenchmarkError(f"{file} is not BeerAdvocate in Lei's, McAuley's, SNAP's or CSV form.")

    def describe(self, path: Path) -> str:
        files = self.files(path)
        size = sum(file.stat().st_size for file in files.values())
        return f"BeerAdvocate, the reviews in {len(files)} file{'s' * (len(files) > 1)} of {size / 1e6:.1f} MB"


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line.lstrip()) for number, line in enumerate(lines, 1) if line.strip())


def _lei(file: InputFile, lines: Iterable[str]) -> Iterator[Text]:
    for number, line in _numbered(lines):
        if not (match := _LEI.fullmatch(line)):
            raise BenchmarkError(f"{file}, line {number}: expected five scores, a tab and the review.")
        yield Text(match[1])


def _mcauley(file: InputFile, lines: Iterable[str]) -> Iterator[Text]:
    for number, line in _numbered(lines):
        record = _literal(line)
        if not isinstance(record, dict) or (record and not isinstance(record.get(_TEXT), str)):
            raise BenchmarkError(f"{file}, line {number}: expected a dict literal with a {_TEXT!r}.")
        if record:
            yield Text(record[_TEXT])


def _literal(line: str) -> Any:
    """The lines are Python literals, or JSON in some copies. Parsing either runs nothing."""
    try:
        return json.loads(line) if line.startswith('{"') else ast.literal_eval(line)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return None


def _snap(file: InputFile, lines: Iterable[str]) -> Iterator[Text]:
    for number, line in _numbered(lines):
        if not (match := _SNAP.fullmatch(line)):
            raise BenchmarkError(f"{file}, line {number}: expected 'key: value'.")
        if match[1] == _TEXT:
            yield Text(match[2])


BEER = Beer()
