"""Modified texts, made on demand: with the edit that carries a new label, or with the four words of votes."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, reduce
from itertools import compress
from operator import not_, or_
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import (
    Edit,
    Examples,
    LabelledData,
    Labelling,
    LocatedSource,
    ModifiedData,
    Progress,
    Split,
    derive_seed,
    generator_for,
)
from attribution_benchmark.manipulations.text import EditedText, TextManipulation
from attribution_manipulations.shortcuts import ShortcutWord

from ..votes.data import MarkPainter
from ..votes.specs import VotesData
from .pool import Pool, Wanted, load_pool
from .sources.base import Columns


class ModifiedTexts:
    def __init__(self, source: LocatedSource, pool: Pool, labellings: Sequence[Labelling], seed: int) -> None:
        self.source, self._pool, self._labellings, self._seed = source, pool, labellings, seed
        self._manipulations = [[TextManipulation.load(edit) for edit in each.edits] for each in labellings]

    def classes(self, labelling: int) -> int:
        return self._labellings[labelling].classes

    def size(self, split: Split) -> int:
        return len(self._pool.splits[split])

    def original_labels(self, split: Split) -> Sequence[int]:
        return self._pool.labels[split]

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        """The training texts' repeated words, and those that the edits write."""
        edited = self.examples("train", range(min(200, self.size("train"))), 0)
        pairs = zip(edited.content, edited.regions, strict=True)
        return tuple(
            sorted({*self._pool.repeated_words, *(words[at] for words, region in pairs for at in region.nonzero()[0])})
        )

    def common_words(self, count: int) -> list[str]:
        """The words that only the edits write, and then the commonest."""
        return [*sorted(set(self.vocabulary) - set(self._pool.repeated_words)), *self._pool.repeated_words][:count]

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        seed = derive_seed(self._seed, split)
        texts, labels, regions, noncorrelating = [], [], [], []
        for index in indices:
            document = self._pool.splits[split][index]
            words: Sequence[str] = document.words
            marks = []
            for mark, matrices in enumerate(self._labellings):
                rng = generator_for(seed, index, mark)
                shift = matrices.shift_for(index) if swapped and mark == labelling else 0
                assignment = matrices.assign(self._pool.labels[split][index], rng, shift=shift)
                words, region = self._edit(mark, words, assignment.edit, rng)
                marks.append(region)
                if mark == labelling:
                    labels.append(assignment.label)
            texts.append(tuple(words))
            regions.append(marks.pop(labelling))
            noncorrelating += [reduce(or_, marks)] if marks else []
        return Examples(
            content=texts,
            names=texts,
            labels=labels,
            edited=[True] * len(texts),
            regions=regions,
            noncorrelating=noncorrelating or None,
        )

    def _edit(
        self, mark: int, words: Sequence[str], chosen: int, rng: np.random.Generator
    ) -> tuple[Sequence[str], NDArray[Any]]:
        """The chosen edit's words, and the joint region: every edit is tried, on the same random numbers."""
        state, versions = rng.bit_generator.state, []
        for manipulation in self._manipulations[mark]:
            rng.bit_generator.state = state
            versions.append(manipulation.apply(words, manipulation.draw(rng, len(words))))
        name = self._labellings[mark].edits[chosen].name
        if len({len(part) for version in versions for part in version}) > 1:
            raise BenchmarkError(
                f"Manipulation {name}: the edits of one labelling, and their regions, differ in length."
            )
        if not _stays_inside(words, versions[chosen]):
            raise BenchmarkError(f"Manipulation {name} changed words outside its region.")
        return versions[chosen].words, reduce(or_, (np.array(each.region, dtype=bool) for each in versions))


def _stays_inside(natural: Sequence[str], edited: EditedText) -> bool:
    outside = list(map(not_, edited.region))
    expected = compress(natural, outside) if len(edited.words) == len(natural) else natural
    return list(compress(edited.words, outside)) == list(expected)


def words_of_marks(marks: Sequence[Sequence[Edit]]) -> list[list[str]]:
    loaded = [[TextManipulation.load(edit) for edit in variants] for variants in marks]
    words = [[each.words[0] for each in variants if isinstance(each, ShortcutWord)] for variants in loaded]
    if len({word for variants in words for word in variants}) != 8:
        raise BenchmarkError("On texts, the marks of votes are eight different words, each a `shortcut-word` edit.")
    return words


class MarkedTexts:
    def __init__(self, source: LocatedSource, pool: Pool, marks: Sequence[Sequence[Edit]]) -> None:
        self.source, self._pool, self._words = source, pool, words_of_marks(marks)

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        return tuple(sorted({*self._pool.repeated_words, *(word for variants in self._words for word in variants)}))

    def common_words(self, count: int) -> list[str]:
        """The marks, and then the commonest words."""
        return list(
            dict.fromkeys([*(word for variants in self._words for word in variants), *self._pool.repeated_words])
        )[:count]

    def size(self, split: Split) -> int:
        return len(self._pool.splits[split])

    def paint(
        self, split: Split, indices: Sequence[int], states: Sequence[Sequence[int]], rngs: Sequence[np.random.Generator]
    ) -> tuple[Examples, list[NDArray[Any]]]:
        texts, masks = [], []
        for index, votes, rng in zip(indices, states, rngs, strict=True):
            slots: list[tuple[str, int]] = [(word, -1) for word in self._pool.splits[split][index].words]
            places = rng.choice(len(slots) + 4, 4, replace=False)
            for kind in np.argsort(places).tolist():
                slots.insert(places[kind], (self._words[kind][votes[kind] < 0], kind))
            words, kinds = zip(*((word, kind) for word, kind in slots if kind < 0 or votes[kind]), strict=True)
            texts.append(words)
            masks.append(np.array(kinds) == np.arange(4)[:, None])
        return Examples(content=texts, names=texts, labels=(), edited=(), regions=()), masks


class TextData(LabelledData):
    libraries: ClassVar = ("numpy", "regex", "torch", "transformers")

    kind: Literal["texts"] = "texts"
    revision: Literal[1] = 1
    """Raise it, and the tasks' versions, when the same spec comes to build other words."""
    max_words: int = Field(ge=4)
    train_size: int = Field(ge=1)
    validation_size: int = Field(ge=1)
    test_size: int = 1000
    columns: Columns = Columns()
    classes: tuple[tuple[str, ...], ...] | None = None
    """For each natural class, its values in the label column."""

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        return _modified_texts(self, source, progress)


@lru_cache(maxsize=16)
def _modified_texts(spec: TextData, source: LocatedSource, progress: Progress) -> ModifiedTexts:
    """Kept, since every method on a trial would otherwise collect the vocabulary again."""
    edits = tuple(edit for labelling in spec.labellings for edit in labelling.edits)
    sizes = spec.train_size, spec.validation_size, spec.test_size
    wanted = Wanted(spec.columns, spec.max_words, spec.classes, spec.labellings[0].classes, edits, *sizes)
    return ModifiedTexts(source, load_pool(source, wanted, progress), spec.labellings, spec.seed)


class TextVotes(VotesData):
    libraries: ClassVar = TextData.libraries

    kind: Literal["text-votes"] = "text-votes"
    revision: Literal[1] = 1
    max_words: int = Field(ge=4)
    train_size: int = Field(ge=1)
    columns: Columns = Columns()

    def painter(self, source: LocatedSource, progress: Progress) -> MarkPainter:
        edits = tuple(edit for variants in self.marks for edit in variants)
        wanted = Wanted(self.columns, self.max_words, None, 2, edits, self.train_size, 200, 1000)
        return MarkedTexts(source, load_pool(source, wanted, progress), self.marks)
