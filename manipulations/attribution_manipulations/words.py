"""Edits of texts: Zhou et al.'s articles, and the lexical shortcuts of Bastings et al. (2022)."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from attribution_benchmark.manipulations.text import EditedText, TextManipulation

ARTICLES = frozenset({"a", "an", "the"})


class Article(TextManipulation):
    """Every article becomes one word."""

    word: str

    def span(self, length: int) -> range:
        return range(length)

    def suits(self, words: Sequence[str]) -> bool:
        middle = len(words) // 2
        return not (any(ARTICLES.isdisjoint(map(str.lower, half)) for half in (words[:middle], words[middle:])))

    def apply(self, words: Sequence[str], draw: None) -> EditedText:
        edited, region = list(words), [False] * len(words)
        for at in self.span(len(words)):
            if words[at].lower() in ARTICLES:
                edited[at], region[at] = self.word, True
        return EditedText(edited, region)


class FirstHalf(Article):
    """The first half's articles become one word. They carry the label in CN, and are random in NC."""

    def span(self, length: int) -> range:
        return range(length // 2)


class SecondHalf(Article):
    """The second half's articles become one word. They carry the label in NC, and are random in CN."""

    def span(self, length: int) -> range:
        return range(length // 2, length)


class ShortcutOrder(TextManipulation):
    """Ordinary words inserted at random places, in a given order."""

    words: tuple[str, ...] = Field(min_length=2)

    def suits(self, words: Sequence[str]) -> bool:
        """A natural use of one would look like the edit, yet lie outside the region."""
        return {word.lower() for word in self.words}.isdisjoint(map(str.lower, words))

    def draw(self, rng: np.random.Generator, length: int) -> list[int]:
        return sorted(rng.choice(length + len(self.words), len(self.words), replace=False).tolist())

    def apply(self, words: Sequence[str], draw: list[int]) -> EditedText:
        edited = list(words)
        for place, word in zip(draw, self.words, strict=True):
            edited.insert(place, word)
        return EditedText(edited, [at in draw for at in range(len(edited))])


class ShortcutWord(ShortcutOrder):
    """One ordinary word inserted at a random place."""

    words: tuple[str, ...] = Field(min_length=1, max_length=1)
