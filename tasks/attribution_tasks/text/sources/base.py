"""What text sources share, such as turning a table's rows into texts."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Source, Spec, Split

from ...reading.files import Reading, visible_files
from ...reading.header import Row, column, listed, plain


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    category: str = ""
    split: Split | None = None
    group: str | None = None
    others: tuple[str, ...] = ()
    """The row's values in `Columns.others`. An empty cell is an empty string."""
    rating: float | None = None
    """From 0 to 1, if the category was derived from a rating."""


class Columns(Spec):
    """Which columns of a table to read. The text's is guessed where it is obvious."""

    text: str | None = None
    label: str | None = None
    group: str | None = None
    cased: bool | None = None
    """Whether the texts keep their capitals."""
    others: tuple[str, ...] | None = None
    """Further columns that a model reads, such as the second text of a pair."""


class TextSource(Source):
    modality = "text"

    @abstractmethod
    def texts(self, path: Path, columns: Columns, reading: Reading | None = None) -> Iterator[Text]: ...

    def files(self, path: Path) -> dict[str, Path]:
        return visible_files(path)

    def check(self, path: Path) -> None:
        if not sum(1 for _ in self.texts(path, Columns())):
            raise BenchmarkError(f"{path} holds no text.")


_TEXT_NAMES = ("text", "review/text", "review text", "review", "sentence", "content", "body", "comment", "document")
_WORDS_IN_PROSE = 5
_ROWS_LOOKED_AT = 1000
_FIRST_UNSPACED_CHARACTER = "\u0e00"


def expected_names(columns: Columns) -> Sequence[str]:
    names = [columns.text] if columns.text else _TEXT_NAMES
    return [*names, *(columns.others or ())]


def texts_of(
    file: object, rows: Iterable[Row], columns: Columns, reading: Reading, split: Split | None = None
) -> Iterator[Text]:
    rows = iter(rows)
    head = list(islice(rows, _ROWS_LOOKED_AT))
    if not head:
        raise BenchmarkError(f"{file} holds no rows.")
    present: dict[str, None] = {}  # the names of the columns, as an ordered set
    for _, row in head:
        present |= dict.fromkeys(row)
    # In JSON, a column that the user names may first appear in any row.
    while columns.text and plain(columns.text) not in map(plain, present):
        later = next(rows, None)
        if not later:
            break
        present |= dict.fromkeys(later[1])
        reading.counts["Rows left out that lack the column of texts"] += len(head)
        head = [later]

    text = column(file, present, columns.text) if columns.text else None
    label = column(file, present, columns.label) if columns.label else None
    group = column(file, present, columns.group) if columns.group else None
    further = [column(file, present, name) for name in columns.others or ()]
    unclaimed = [name for name in present if name not in further]
    text = text or _guess_text(file, unclaimed, head)
    read = f"Rows read, with their text in the column {text!r}" if len(present) > 1 else "Texts read"
    for place, row in chain(head, rows):
        if text not in row and not columns.text:
            others = row.keys() - present
            if others:
                raise BenchmarkError(f"{file}, line {place}: no {text!r}, but {listed(others)}. Give --text-column.")
        reading.counts[read] += 1
        value = row.get(text)
        if value is not None and not isinstance(value, str | int | float):
            raise BenchmarkError(f"{file}, line {place}: {text!r} holds a {type(value).__name__}, not text.")
        if value is None or not str(value).strip():
            yield Text("")  # so that it is counted among those left out
            continue
        category = _required(file, place, row, label) or ""
        values = tuple("" if row.get(name) is None else str(row[name]) for name in further)
        yield Text(str(value), category, split, _required(file, place, row, group), values)


def _required(file: object, place: int, row: Mapping[str, Any], name: str | None) -> str | None:
    if not name:
        return None
    if row.get(name) is None or not str(row[name]).strip():
        raise BenchmarkError(f"{file}, line {place}: {name!r} is empty.")
    return str(row[name]).strip()


def _guess_text(file: object, present: Sequence[str], rows: Sequence[Row]) -> str:
    def is_prose(name: str) -> bool:
        words = sum(_rough_words(str(row.get(name) or "")) for _, row in rows)
        return words >= _WORDS_IN_PROSE * len(rows)

    named = [name for name in present if plain(name) in _TEXT_NAMES]
    prose = [name for name in present if is_prose(name)]
    named_prose = [name for name in named if name in prose]
    # The first of these lists that is not empty decides, and it must leave no choice.
    for candidates in (named_prose, prose, named, present):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            break
    raise BenchmarkError(f"{file}: which column holds the text? Give --text-column, one of: {listed(present)}.")


def _rough_words(text: str) -> int:
    """Estimate the number of words. In scripts that are written without spaces, two characters count as one."""
    unspaced = sum(character >= _FIRST_UNSPACED_CHARACTER for character in text[:200])
    return len(text.split()) + unspaced // 2
