"""A source's texts: cut into words, freed of duplicates, and dealt into splits."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from attribution_benchmark import BenchmarkError
from attribution_benchmark._core import registry
from attribution_benchmark._core.data import Split
from attribution_benchmark._core.manipulation import TextManipulation
from attribution_benchmark._core.progress import Progress
from attribution_benchmark._core.source import LocatedSource
from attribution_benchmark._data.edits import resolve
from attribution_benchmark._data.splits import deal, natural_classes

from .data import TextData
from .sources.base import Columns
from .words import words_of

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


def load_pool(source: LocatedSource, spec: TextData, progress: Progress) -> Pool:
    distinct = documents(source, spec.columns, spec.max_words, progress)
    classes = natural_classes({each.category for each in distinct}, spec.classes, spec.labellings[0].classes)
    manipulations = [resolve(edit, TextManipulation) for labelling in spec.labellings for edit in labelling.edits]
    suited = [each for each in distinct if each.category in classes and all(m.suits(each.words) for m in manipulations)]
    if left_out := len(distinct) - len(suited):
        progress.note_once(
            f"{source.info.name}: left out {left_out:,} of {len(distinct):,} texts that the edits do not suit."
        )
    dealt = deal(suited, spec.test_size, spec.validation_size)
    sizes = {"train": spec.train_size, "validation": spec.validation_size, "test": spec.test_size}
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
    name = source.info.name
    distinct: dict[tuple[str, ...], Document] = {}
    total = 0
    with progress.bar(f"Reading {name}", None):
        for text in registry.load("source", name).texts(source.path, columns):
            total += 1
            if words := tuple(map(sys.intern, words_of(text.text, max_words))):
                distinct.setdefault(words, Document(words, text.category, text.split, text.group))
    if total > len(distinct):
        progress.note_once(f"{name}: left out {total - len(distinct):,} of {total:,} texts as duplicates or empty.")
    return list(distinct.values())
