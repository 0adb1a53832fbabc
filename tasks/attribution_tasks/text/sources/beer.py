"""BeerAdvocate, in the four forms in which it goes round, and the three files that the shared boards use.

Those three are Lei, Barzilay and Jaakkola's held-out files. They are known by their unpacked text, whatever their
names, packing and line endings.
"""

import ast
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Download, Survey

from ...reading.delimited import delimited_rows
from ...reading.files import InputFile, Reading, input_files, survey_encodings
from .base import Columns, Text, TextSource, texts_of

HELD_OUT = {
    "reviews.aspect0.heldout.txt.gz": ("55b62cd18f6fa6a7", "297fba742adeeb571fadac652c2dddb0"),
    "reviews.aspect1.heldout.txt.gz": ("04b9ccdc4a95269f", "2f959b3a77ce785aeb2853ffc30aa072"),
    "reviews.aspect2.heldout.txt.gz": ("ab0c59dbbc473348", "32c113854a598037d6f0a0faaf6d7a33"),
}
"""For each file, how the SHA-256 of its first line begins, and that of all its lines."""


class StandardReviews(TextSource):
    def texts(self, path: Path, columns: Columns, reading: Reading | None = None) -> Iterator[Text]:
        lines_by_name = {}
        for file in _files(path, reading):
            recognised = _recognised(file)
            if recognised:
                name, lines = recognised
                lines_by_name[name] = lines
        missing = [name for name in HELD_OUT if name not in lines_by_name]
        if missing:
            raise BenchmarkError(
                f"no file in it has the text of {' or '.join(missing)}. `benchmark data fetch beer` gets all three."
            )
        aspect = _aspect(columns)
        return chain.from_iterable(_lei(name, lines_by_name[name], aspect) for name in HELD_OUT)

    def survey(self, path: Path, encoding: str | None) -> Survey:
        self.texts(path, Columns(), Reading(encoding))  # raises if a held-out file is missing
        others = len(_files(path, None)) - len(HELD_OUT)
        notes = (f"beer: tasks on the standard data read the three held-out files, and not the {others} beside them.",)
        return Survey(settings={"encoding": encoding} if encoding else {}, notes=notes if others else ())

    def describe(self, path: Path) -> str:
        return "BeerAdvocate, the three held-out files of Lei et al."


def _files(path: Path, reading: Reading | None) -> list[InputFile]:
    return input_files(path, Reading(reading.encoding if reading else None), readmes=False)


def _recognised(file: InputFile) -> tuple[str, list[str]] | None:
    """Return a held-out file's official name, and its lines. Any other file is read no further than its first line."""
    with suppress(BenchmarkError):
        lines = (line.strip() for line in file.lines() if line.strip())
        first = next(lines, "")
        for name, (start, whole) in HELD_OUT.items():
            if _digest(first).startswith(start):
                all_lines = [first, *lines]
                if _digest("\n".join(all_lines)).startswith(whole):
                    return name, all_lines
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


_LEI = re.compile(r"((?:[\d.]+ +){4}[\d.]+)\t(.*)")
_SNAP = re.compile(r"((?:beer|review|user)/\w+):(.*)")
_TEXT = "review/text"
_ASPECTS = ("appearance", "aroma", "palate", "taste", "overall")
"""What a review rates, in the order of Lei et al.'s files."""
_POSITIVE_FROM = 0.8
"""Four stars of five, which is about the median."""


class Beer(TextSource):
    """BeerAdvocate reviews (McAuley, Leskovec and Jurafsky): one file or a folder, plain or gzipped."""

    terms = (
        "BeerAdvocate was collected by McAuley, Leskovec and Jurafsky, and the standard copy was prepared by Lei, "
        "Barzilay and Jaakkola. The reviews' owner had the original withdrawn; the copy is offered for research only."
    )
    download = Download(
        urls=("http://people.csail.mit.edu/taolei/beer/",),
        files=tuple(HELD_OUT),
        terms=f"{terms} No checksum is published and the address is plain HTTP, so each run checks the text.",
    )
    standard = StandardReviews()

    def survey(self, path: Path, encoding: str | None) -> Survey:
        """Survey the files' encodings. The published files are in UTF-8, which goes without saying."""
        survey = survey_encodings(_files(path, Reading(encoding)))
        return survey if survey.settings or survey.notes else Survey()

    def texts(self, path: Path, columns: Columns, reading: Reading | None = None) -> Iterator[Text]:
        """Yield the reviews. Ratings are read only if `columns` names one as the label."""
        aspect = _aspect(columns)
        for file in _files(path, reading):
            head = list(islice(file.lines(), 30))
            lines = file.lines()
            first = next((line.strip() for line in head if line.strip()), "")
            if _LEI.fullmatch(first):
                yield from _lei(file, lines, aspect)
            elif first.startswith("{"):
                yield from _mcauley(file, lines, aspect)
            elif _SNAP.fullmatch(first):
                yield from _snap(file, lines, aspect)
            elif any(_TEXT in line.lower() for line in head):
                yield from _table(file, aspect)
            else:
                raise BenchmarkError(f"{file} is not BeerAdvocate in Lei's, McAuley's, SNAP's or CSV form.")

    def describe(self, path: Path) -> str:
        files = self.files(path)
        size = sum(file.stat().st_size for file in files.values())
        noun = "files" if len(files) > 1 else "file"
        return f"BeerAdvocate, the reviews in {len(files)} {noun} of {size / 1e6:.1f} MB"


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line.lstrip()) for number, line in enumerate(lines, 1) if line.strip())


def _aspect(columns: Columns) -> str | None:
    if columns.label is None:
        return None
    aspect = columns.label.removeprefix("review/")
    if aspect not in _ASPECTS:
        raise BenchmarkError.unknown("label column", columns.label, _ASPECTS)
    return aspect


def _with_rating(text: Text, place: str, rating: Any, highest: int) -> Text:
    try:
        share = float(str(rating).replace(",", ".")) / highest
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise BenchmarkError(f"{place}: expected a rating from 0 to {highest}, not {rating!r:.40}.")
    return replace(text, category="positive" if share >= _POSITIVE_FROM else "negative", rating=share)


def _lei(file: object, lines: Iterable[str], aspect: str | None) -> Iterator[Text]:
    for number, line in _numbered(lines):
        match = _LEI.fullmatch(line)
        if not match:
            raise BenchmarkError(f"{file}, line {number}: expected five scores, a tab and the review.")
        text = Text(match[2])
        if aspect:
            rating = match[1].split()[_ASPECTS.index(aspect)]
            text = _with_rating(text, f"{file}, line {number}", rating, highest=1)
        yield text


def _mcauley(file: InputFile, lines: Iterable[str], aspect: str | None) -> Iterator[Text]:
    for number, line in _numbered(lines):
        record = _literal(line)
        if not isinstance(record, dict) or (record and not isinstance(record.get(_TEXT), str)):
            raise BenchmarkError(f"{file}, line {number}: expected a dict literal with a {_TEXT!r}.")
        if record:
            yield _rated(record, aspect, f"{file}, line {number}")


def _rated(record: dict[str, Any], aspect: str | None, place: str) -> Text:
    if aspect is None:
        return Text(record[_TEXT])
    return _with_rating(Text(record[_TEXT]), place, record.get(f"review/{aspect}"), highest=5)


def _table(file: InputFile, aspect: str | None) -> Iterator[Text]:
    columns = Columns(text=_TEXT, label=f"review/{aspect}" if aspect else None)
    for text in texts_of(file, delimited_rows(file, [_TEXT]), columns, file.reading):
        if text.category:
            text = _with_rating(text, str(file), text.category, highest=5)
        yield text


def _literal(line: str) -> Any:
    """Parse a line, or return None. It is a Python literal, or JSON in some copies. Parsing either runs nothing."""
    try:
        return json.loads(line) if line.startswith('{"') else ast.literal_eval(line)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return None


def _snap(file: InputFile, lines: Iterable[str], aspect: str | None) -> Iterator[Text]:
    record: dict[str, Any] = {}
    for number, line in _numbered(lines):
        match = _SNAP.fullmatch(line)
        if not match:
            raise BenchmarkError(f"{file}, line {number}: expected 'key: value'.")
        record[match[1]] = match[2]
        if match[1] == _TEXT:  # it is a review's last line
            yield _rated(record, aspect, f"{file}, line {number}")
            record = {}


BEER = Beer()
