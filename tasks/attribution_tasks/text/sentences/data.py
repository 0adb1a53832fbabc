"""Texts, each cut after its first few sentences."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, islice

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Examples, LocatedSource, Progress, Split

from ...reading.files import Reading
from ..sources.base import Columns
from ..sources.own import MOST_TEXTS
from ..words import sentences_of

BACKGROUND = 32
Cut = tuple[tuple[str, ...], ...]


class Sentences:
    """The first `candidates` are the "test" split. The last are the background, on which methods may also fit."""

    def __init__(
        self,
        source: LocatedSource,
        progress: Progress,
        columns: Columns,
        *,
        seed: int,
        candidates: int,
        fewest: int,
        most: int,
        max_words: int,
    ) -> None:
        self.source = source
        self.progress = progress
        reading = Reading.of(source)
        rows = islice(source.reader.texts(source.path, columns, reading), MOST_TEXTS)
        texts = [row.text for row in rows]
        random.Random(seed).shuffle(texts)
        taken: dict[Cut, None] = {}  # an ordered set
        left_out: Counter[str] = Counter()
        for text in texts:
            cut = _first_sentences(text, most, max_words)
            if len(cut) < fewest:
                left_out[f"Texts left out that lack {fewest} sentences in their first {max_words} words"] += 1
            elif cut in taken:
                left_out["Duplicates left out"] += 1
            elif len(taken) < candidates + BACKGROUND:
                taken[cut] = None
            else:
                break
        if len(taken) < 2:
            raise BenchmarkError(
                f"{source.path} has too few texts with {fewest} sentences in their first {max_words} words. "
                "Sentences are the parts that the truth is measured on. For shorter texts, use --task texts."
            )
        if not source.standard:
            reading.counts.update(left_out)
            took = f"Took {len(taken)} texts at random, each up to its first {most} sentences."
            progress.note_once("\n  ".join([f"{source.path.name}: {took}", *reading.notes()]))
        cuts = list(taken)
        self._texts = {"test": cuts[:candidates], "validation": cuts[-BACKGROUND:], "train": cuts[candidates:] or cuts}

    def size(self, split: Split) -> int:
        return len(self._texts[split])

    def unit(self, index: int) -> str:
        return f"text {index}"

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        cuts = [self._texts[split][index] for index in indices]
        words = [tuple(chain(*cut)) for cut in cuts]
        marks = [_sentence_masks(cut) for cut in cuts]
        return Examples(
            content=words,
            names=words,
            labels=[0] * len(cuts),
            edited=[True] * len(cuts),
            regions=[np.logical_or.reduce(masks) for masks in marks],
            truth=[{"marks": masks} for masks in marks],
        )

    def with_only(self, index: int, kept: NDArray[np.bool_]) -> Examples:
        content = []
        for row in kept:
            sentences = compress(self._texts["test"][index], row)
            content.append(tuple(chain.from_iterable(sentences)))
        return Examples(content=content, labels=[0] * len(kept), edited=[True] * len(kept))


def _sentence_masks(cut: Cut) -> NDArray[np.bool_]:
    """Return a (sentences, words) matrix that says which words belong to each sentence."""
    lengths = [len(sentence) for sentence in cut]
    return np.repeat(np.eye(len(cut), dtype=bool), lengths, axis=1)


def _first_sentences(text: str, most: int, max_words: int) -> Cut:
    cut = tuple(islice(sentences_of(text), most))
    while sum(map(len, cut)) > max_words:
        cut = cut[:-1]
    return cut
