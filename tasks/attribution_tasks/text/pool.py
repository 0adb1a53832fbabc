"""A source's texts: cut into words, freed of duplicates, and dealt into splits."""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import regex
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, LocatedSource, Progress, Split, cached_array, deal, natural_classes
from attribution_benchmark.manipulations.text import TextManipulation

from ..reading.files import Reading
from .sources.base import Columns, Text
from .words import words_of

_MOST_WORDS = 30_000
_MOST_CHARACTERS = 4000
_FEWEST: dict[Split, int] = {"train": 100, "validation": 10, "test": 30}


@dataclass(frozen=True, slots=True)
class Document:
    words: tuple[str, ...]
    category: str
    split: Split | None
    group: str | None


@dataclass(frozen=True)
class Pool:
    splits: Mapping[Split, Sequence[Document]]
    classes: Mapping[str, int]

    @cached_property
    def labels(self) -> dict[Split, list[int]]:
        """The original label of each text."""
        labels = {}
        for split, documents in self.splits.items():
            labels[split] = [self.classes[document.category] for document in documents]
        return labels

    @cached_property
    def repeated_words(self) -> list[str]:
        """The words that occur more than once in the training texts, commonest first."""
        counts: Counter[str] = Counter()
        for document in self.splits["train"]:
            counts.update(document.words)
        return [word for word, count in counts.most_common(_MOST_WORDS) if count > 1]


@dataclass(frozen=True)
class Wanted:
    """The part of a spec that decides the pool."""

    columns: Columns
    max_words: int
    classes: tuple[tuple[str, ...], ...] | None
    class_count: int
    edits: tuple[Edit, ...]
    train_size: int
    validation_size: int
    test_size: int


@lru_cache(maxsize=16)
def load_pool(source: LocatedSource, wanted: Wanted, progress: Progress) -> Pool:
    """Return the texts that suit the manipulations, dealt into splits.

    It is cached, since every method on a trial would otherwise deal the splits and count the words again.
    """
    distinct = documents(source, wanted.columns, wanted.max_words, progress)
    classes = natural_classes({document.category for document in distinct}, wanted.classes, wanted.class_count)
    manipulations = [TextManipulation.load(edit) for edit in wanted.edits]
    suited = []
    for document in distinct:
        if document.category in classes and all(manipulation.suits(document.words) for manipulation in manipulations):
            suited.append(document)
    left_out = len(distinct) - len(suited)
    if left_out:
        progress.note_once(
            f"{source.info.name}: left out {left_out:,} of {len(distinct):,} texts, for lack of a needed word or class."
        )
    if len(suited) < min(sum(_FEWEST.values()), len(distinct)):
        raise BenchmarkError(
            f"The manipulations apply to only {len(suited)} of the texts in {source.path}. An inserted word must be "
            "rare, and the texts must have articles. Choose other manipulations in a task file."
        )
    dealt = deal(suited, wanted.test_size, wanted.validation_size)
    sizes = {"train": wanted.train_size, "validation": wanted.validation_size, "test": wanted.test_size}
    for split, fewest in _FEWEST.items():
        if len(dealt[split]) < fewest:
            raise BenchmarkError(
                f"{source.path} has too few distinct, usable texts: {len(dealt[split])} for the {split} split, "
                f"which needs {fewest}. Give at least 200 in all, and 4,500 if you can."
            )
    return Pool({split: members[: sizes[split]] for split, members in dealt.items()}, classes)


@lru_cache(maxsize=3)
def documents(source: LocatedSource, columns: Columns, max_words: int, progress: Progress) -> Sequence[Document]:
    """Return a source's distinct texts, each cut to `max_words`.

    Duplicates are found after the cut, since that is what the model sees.
    """
    with progress.bar(f"Reading {source.info.name}", None):
        if source.is_public:
            texts, notes = _read_through_the_cache(source, columns, max_words)
        else:
            texts, notes = _read(source, columns, max_words)
    for note in notes:
        progress.note_once(note)
    return texts


def _read(source: LocatedSource, columns: Columns, max_words: int) -> tuple[list[Document], list[str]]:
    """Return the distinct texts, and the notes on what was left out."""
    name = source.info.name
    most = source.survey.settings.get("most_texts")
    distinct: dict[tuple[str, ...], Document] = {}
    notes = []
    total = 0
    reading = Reading.of(source)
    texts = source.reader.texts(source.path, columns, reading)
    if isinstance(most, int):
        texts, read = _sample(texts, most)
        if read > most:
            notes.append(f"{name}: kept a random {most:,} of its {read:,} texts.")
    for text in texts:
        total += 1
        words = _interned(words_of(text.text, max_words, cased=bool(columns.cased)))
        if words:
            distinct.setdefault(words, Document(words, text.category, text.split, text.group))
    if reading.notes():
        notes.append(f"{source.path.name}: " + "\n  ".join(reading.notes()))
    if total > len(distinct):
        notes.append(f"{name}: left out {total - len(distinct):,} of {total:,} texts as duplicates or empty.")
    return list(distinct.values()), notes


def _read_through_the_cache(
    source: LocatedSource, columns: Columns, max_words: int
) -> tuple[list[Document], list[str]]:
    def as_json() -> NDArray[np.uint8]:
        texts, notes = _read(source, columns, max_words)
        rows = [(" ".join(text.words), text.category, text.split, text.group) for text in texts]
        return np.frombuffer(json.dumps([rows, notes]).encode(), np.uint8)

    name = ["texts", source.info.name, columns.as_json(), max_words]
    rows, notes = json.loads(
        cached_array(
            name, [source.content, source.standard, source.survey.settings, regex.__version__], as_json
        ).tobytes()
    )
    return [Document(_interned(words.split(" ")), *others) for words, *others in rows], notes


def _interned(words: Iterable[str]) -> tuple[str, ...]:
    """Return the words so that each distinct one is held in memory once."""
    return tuple(map(sys.intern, words))


def _sample(texts: Iterable[Text], most: int) -> tuple[list[Text], int]:
    """Return a seeded reservoir sample, and the number of texts read. Only as much of each is kept as could be used."""
    kept: list[Text] = []
    rng = random.Random(0)
    count = 0
    for count, text in enumerate(texts, 1):
        if count <= most:
            kept.append(_truncated(text))
            continue
        place = rng.randrange(count)
        if place < most:
            kept[place] = _truncated(text)
    return kept, count


def _truncated(text: Text) -> Text:
    return replace(text, text=text.text[:_MOST_CHARACTERS])
