"""A source's texts: cut into words, freed of duplicates, and dealt into splits."""

import random
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, LocatedSource, Progress, Split, deal, natural_classes
from attribution_benchmark.manipulations.text import TextManipulation

from ..reading.files import Reading
from .sources.base import Columns, Text
from .words import words_of

_MOST_WORDS, _MOST_CHARACTERS = 30_000, 4000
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
        return {
            split: [self.classes[document.category] for document in documents]
            for split, documents in self.splits.items()
        }

    @cached_property
    def repeated_words(self) -> list[str]:
        counts = Counter(word for document in self.splits["train"] for word in document.words)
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
    """Kept, since every method on a trial would otherwise deal the splits and count the words again."""
    distinct = documents(source, wanted.columns, wanted.max_words, progress)
    classes = natural_classes({each.category for each in distinct}, wanted.classes, wanted.class_count)
    manipulations = [TextManipulation.load(edit) for edit in wanted.edits]
    suited = [each for each in distinct if each.category in classes and all(m.suits(each.words) for m in manipulations)]
    if left_out := len(distinct) - len(suited):
        progress.note_once(
            f"{source.info.name}: left out {left_out:,} of {len(distinct):,} texts that the edits do not suit."
        )
    if len(suited) < min(sum(_FEWEST.values()), len(distinct)):
        raise BenchmarkError(
            f"The edits suit only {len(suited)} of the texts in {source.path}. A planted word must be rare in them, "
            "and articles must be there. Choose other edits in a task file."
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
    """Duplicates are found after the cut, since that is what the model sees."""
    name, most = source.info.name, source.survey.settings.get("most_texts")
    distinct: dict[tuple[str, ...], Document] = {}
    total = 0
    with progress.bar(f"Reading {name}", None):
        texts = source.reader.texts(source.path, columns, reading := Reading.of(source))
        if isinstance(most, int):
            texts, read = _sample(texts, most)
            if read > most:
                progress.note_once(f"{name}: kept a random {most:,} of its {read:,} texts.")
        for text in texts:
            total += 1
            if words := tuple(map(sys.intern, words_of(text.text, max_words, cased=bool(columns.cased)))):
                distinct.setdefault(words, Document(words, text.category, text.split, text.group))
    if notes := reading.notes():
        progress.note_once(f"{source.path.name}: " + "\n  ".join(notes))
    if total > len(distinct):
        progress.note_once(f"{name}: left out {total - len(distinct):,} of {total:,} texts as duplicates or empty.")
    return list(distinct.values())


def _sample(texts: Iterable[Text], most: int) -> tuple[list[Text], int]:
    """A seeded reservoir sample, and the number of texts read. Only as much of each is kept as could be used."""
    kept: list[Text] = []
    rng, count = random.Random(0), 0
    for count, text in enumerate(texts, 1):
        if (place := count - 1 if count <= most else rng.randrange(count)) < most:
            kept[place : place + 1] = [replace(text, text=text.text[:_MOST_CHARACTERS])]
    return kept, count
