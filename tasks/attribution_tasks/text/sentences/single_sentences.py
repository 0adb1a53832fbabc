"""The inputs of the board beer-words: one sentence from each review, whose parts are its words."""

import random
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import LocatedSource

from ...reading.files import Reading
from ..sources.base import Columns, Text
from ..sources.own import MOST_TEXTS
from ..words import sentences_of
from ..written import Written
from .data import PartedText

_CLEARLY_GOOD, _CLEARLY_BAD = 0.9, 0.4
"""Ratings, from 0 to 1."""


def single_sentences(
    source: LocatedSource, *, rated_by: str | None, seed: int, wanted: int, fewest_words: int, most_words: int
) -> list[PartedText]:
    """Draw `wanted` distinct sentences. With `rated_by`, clearly good and clearly bad reviews take turns."""
    rows = source.reader.texts(source.path, Columns(label=rated_by), Reading.of(source))
    texts = list(islice(rows, MOST_TEXTS))
    random.Random(seed).shuffle(texts)
    taken: set[tuple[str, ...]] = set()

    def sentences_from(reviews: Iterable[Text]) -> Iterator[tuple[str, ...]]:
        """Yield each review's first sentence of the right length, unless it has been taken."""
        for review in reviews:
            fitting = (words for words in sentences_of(review.text) if fewest_words <= len(words) <= most_words)
            sentence = next(fitting, None)
            if sentence and sentence not in taken:
                taken.add(sentence)
                yield sentence

    sentences: Iterable[tuple[str, ...]]
    if rated_by:
        good = sentences_from(text for text in texts if text.rating is not None and text.rating >= _CLEARLY_GOOD)
        bad = sentences_from(text for text in texts if text.rating is not None and text.rating <= _CLEARLY_BAD)
        sentences = chain.from_iterable(zip(good, bad, strict=False))
    else:
        sentences = sentences_from(texts)
    parted = [PartedText.by_word(Written.of_words(words)) for words in islice(sentences, wanted)]
    if not parted:
        reviews = "clearly good and clearly bad reviews" if rated_by else "texts"
        raise BenchmarkError(f"{source.path} lacks {reviews} with a sentence of {fewest_words} to {most_words} words.")
    return parted
