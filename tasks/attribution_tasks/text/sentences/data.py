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
        self.source, self.progress, reading = source, progress, Reading.of(source)
        texts = [each.text for each in islice(source.reader.texts(source.path, columns, reading), MOST_TEXTS)]
        random.Random(seed).shuffle(texts)
        found: dict[Cut, None] = {}
        left_out: Counter[str] = Counter()
        for text in texts:
            cut = _first_sentences(text, most, max_words)
            if len(cut) < fewest:
                left_out[f"Texts left out that lack {fewest} sentences in their first {max_words} words"] += 1
            elif cut in found:
                left_out["Duplicates left out"] += 1
            elif len(found) < candidates + BACKGROUND:
                found[cut] = None
            else:
                break
        if len(found) < 2:
            raise BenchmarkError(
                f"{source.path} has too few texts with {fewest} sentences in their first {max_words} words. "
                "Sentences are the parts that the truth is measured on. For shorter texts, use --task texts."
            )
        if not source.standard:
            reading.counts.update(left_out)
            took = f"Took {len(found)} texts at random, each up to its first {most} sentences."
            progress.note_once("\n  ".join([f"{source.path.name}: {took}", *reading.notes()]))
        cuts = list(found)
        self._texts = {"test": cuts[:candidates], "validation": cuts[-BACKGROUND:], "train": cuts[candidates:] or cuts}

    def size(self, split: Split) -> int:
        return len(self._texts[split])

    def unit(self, index: int) -> str:
        return f"text {index}"

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        cuts = [self._texts[split][index] for index in indices]
        words = [tuple(chain(*cut)) for cut in cuts]
        marks = [np.repeat(np.eye(len(cut), dtype=bool), list(map(len, cut)), axis=1) for cut in cuts]
        return Examples(
            content=words,
            names=words,
            labels=[0] * len(cuts),
            edited=[True] * len(cuts),
            regions=[np.logical_or.reduce(each) for each in marks],
            truth=[{"marks": each} for each in marks],
        )

    def with_only(self, index: int, kept: NDArray[np.bool_]) -> Examples:
        content = [tuple(chain(*compress(self._texts["test"][index], row))) for row in kept]
        return Examples(content=content, labels=[0] * len(kept), edited=[True] * len(kept))


def _first_sentences(text: str, most: int, max_words: int) -> Cut:
    cut = tuple(islice(sentences_of(text), most))
    while sum(map(len, cut)) > max_words:
        cut = cut[:-1]
    return cut
