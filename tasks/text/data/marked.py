"""Texts with four inserted words, for votes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, Examples, LocatedSource, Split
from attribution_benchmark.manipulations.shortcut import ShortcutWord
from attribution_benchmark.manipulations.text import TextManipulation

from .pool import Pool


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
