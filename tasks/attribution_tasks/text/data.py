"""Modified texts, made on demand: with the edit that carries a new label, or with the four words of votes."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, reduce
from itertools import chain, compress
from operator import or_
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
        self.source = source
        self._pool = pool
        self._labellings = labellings
        self._seed = seed
        self._manipulations = []
        for labelling in labellings:
            self._manipulations.append([TextManipulation.load(edit) for edit in labelling.edits])

    def classes(self, labelling: int) -> int:
        return self._labellings[labelling].classes

    def size(self, split: Split) -> int:
        return len(self._pool.splits[split])

    def original_labels(self, split: Split) -> Sequence[int]:
        return self._pool.labels[split]

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        """The training texts' repeated words, and those that the manipulations write."""
        edited = self.examples("train", range(min(200, self.size("train"))), 0)
        vocabulary = set(self._pool.repeated_words)
        for words, region in zip(edited.content, edited.regions, strict=True):
            vocabulary.update(words[position] for position in region.nonzero()[0])
        return tuple(sorted(vocabulary))

    def common_words(self, count: int) -> list[str]:
        """Return the words that only the manipulations write, and then the commonest."""
        written = sorted(set(self.vocabulary) - set(self._pool.repeated_words))
        return [*written, *self._pool.repeated_words][:count]

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        seed = derive_seed(self._seed, split)
        texts, labels, regions, noncorrelating = [], [], [], []
        for index in indices:
            document = self._pool.splits[split][index]
            words: Sequence[str] = document.words
            # Every labelling manipulates the text in turn, but only the one that is asked for gives the label.
            text_regions = []
            for position, matrices in enumerate(self._labellings):
                rng = generator_for(seed, index, position)
                shift = matrices.shift_for(index) if swapped and position == labelling else 0
                assignment = matrices.assign(self._pool.labels[split][index], rng, shift=shift)
                words, region = self._edit(position, words, assignment.edit, rng)
                text_regions.append(region)
                if position == labelling:
                    labels.append(assignment.label)
            texts.append(tuple(words))
            regions.append(text_regions.pop(labelling))
            if text_regions:
                noncorrelating.append(reduce(or_, text_regions))
        return Examples(
            content=texts,
            names=texts,
            labels=labels,
            edited=[True] * len(texts),
            regions=regions,
            noncorrelating=noncorrelating or None,
        )

    def _edit(
        self, labelling: int, words: Sequence[str], chosen: int, rng: np.random.Generator
    ) -> tuple[Sequence[str], NDArray[Any]]:
        """Return the words after the chosen manipulation, and the joint effective region.

        To find that region, every manipulation of the labelling is tried, on the same random numbers.
        """
        state = rng.bit_generator.state
        versions = []
        for manipulation in self._manipulations[labelling]:
            rng.bit_generator.state = state
            versions.append(manipulation.apply(words, manipulation.draw(rng, len(words))))

        name = self._labellings[labelling].edits[chosen].name
        lengths = {len(words_or_region) for words_or_region in chain.from_iterable(versions)}
        if len(lengths) > 1:
            raise BenchmarkError(
                f"Manipulation {name}: the edits of one labelling, and their regions, differ in length."
            )
        if not _stays_inside(words, versions[chosen]):
            raise BenchmarkError(f"Manipulation {name} changed words outside its region.")
        regions = [np.array(version.region, dtype=bool) for version in versions]
        return versions[chosen].words, reduce(or_, regions)


def _stays_inside(natural: Sequence[str], edited: EditedText) -> bool:
    """Return whether the words outside the effective region are the original ones."""
    outside = [not inside for inside in edited.region]
    if len(edited.words) == len(natural):
        expected = list(compress(natural, outside))
    else:  # words were inserted, so every original word must be outside the region
        expected = list(natural)
    return list(compress(edited.words, outside)) == expected


def words_of_marks(marks: Sequence[Sequence[Edit]]) -> list[list[str]]:
    """Return the word of each variant of each mark."""
    words = []
    for variants in marks:
        manipulations = [TextManipulation.load(edit) for edit in variants]
        shortcuts = [manipulation for manipulation in manipulations if isinstance(manipulation, ShortcutWord)]
        words.append([shortcut.words[0] for shortcut in shortcuts])
    if len(set(chain.from_iterable(words))) != 8:
        raise BenchmarkError("On texts, votes take eight different words, each a `shortcut-word` edit.")
    return words


class MarkedTexts:
    def __init__(self, source: LocatedSource, pool: Pool, marks: Sequence[Sequence[Edit]]) -> None:
        self.source = source
        self._pool = pool
        self._words = words_of_marks(marks)

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        inserted = chain.from_iterable(self._words)
        return tuple(sorted({*self._pool.repeated_words, *inserted}))

    def common_words(self, count: int) -> list[str]:
        """Return the inserted words, and then the commonest."""
        inserted = chain.from_iterable(self._words)
        distinct = dict.fromkeys([*inserted, *self._pool.repeated_words])
        return list(distinct)[:count]

    def size(self, split: Split) -> int:
        return len(self._pool.splits[split])

    def paint(
        self, split: Split, indices: Sequence[int], states: Sequence[Sequence[int]], rngs: Sequence[np.random.Generator]
    ) -> tuple[Examples, list[NDArray[Any]]]:
        texts, masks = [], []
        for index, votes, rng in zip(indices, states, rngs, strict=True):
            # A slot holds a word and its kind of mark, which is -1 for the text's own words.
            slots: list[tuple[str, int]] = [(word, -1) for word in self._pool.splits[split][index].words]
            # All four marks get a place, present or not, so that the draws do not depend on the states.
            places = rng.choice(len(slots) + 4, 4, replace=False)
            for kind in np.argsort(places).tolist():
                variant = 1 if votes[kind] < 0 else 0
                slots.insert(places[kind], (self._words[kind][variant], kind))
            present = [(word, kind) for word, kind in slots if kind < 0 or votes[kind]]
            words, kinds = zip(*present, strict=True)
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
    """Build the data. It is cached, since every method on a trial would otherwise collect the vocabulary again."""
    wanted = Wanted(
        columns=spec.columns,
        max_words=spec.max_words,
        classes=spec.classes,
        class_count=spec.labellings[0].classes,
        edits=tuple(chain.from_iterable(labelling.edits for labelling in spec.labellings)),
        train_size=spec.train_size,
        validation_size=spec.validation_size,
        test_size=spec.test_size,
    )
    return ModifiedTexts(source, load_pool(source, wanted, progress), spec.labellings, spec.seed)


class TextVotes(VotesData):
    libraries: ClassVar = TextData.libraries

    kind: Literal["text-votes"] = "text-votes"
    revision: Literal[1] = 1
    max_words: int = Field(ge=4)
    train_size: int = Field(ge=1)
    columns: Columns = Columns()

    def painter(self, source: LocatedSource, progress: Progress) -> MarkPainter:
        wanted = Wanted(
            columns=self.columns,
            max_words=self.max_words,
            classes=None,
            class_count=2,
            edits=tuple(chain.from_iterable(self.marks)),
            train_size=self.train_size,
            validation_size=200,
            test_size=1000,
        )
        return MarkedTexts(source, load_pool(source, wanted, progress), self.marks)
