"""The lexical shortcuts of Bastings et al. (2022)."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from attribution_benchmark.manipulations.text import EditedText, TextManipulation


class ShortcutOrder(TextManipulation):
    """Ordinary words inserted at random places, in a given order."""

    words: tuple[str, ...] = Field(min_length=2)

    def suits(self, words: Sequence[str]) -> bool:
        """Accept only a text that has none of the inserted words.

        A natural use of one would look like the manipulation, yet lie outside the effective region.
        """
        return {word.lower() for word in self.words}.isdisjoint(map(str.lower, words))

    def draw(self, rng: np.random.Generator, length: int) -> list[int]:
        positions = rng.choice(length + len(self.words), len(self.words), replace=False)
        return sorted(positions.tolist())

    def apply(self, words: Sequence[str], draw: list[int]) -> EditedText:
        edited = list(words)
        for place, word in zip(draw, self.words, strict=True):
            edited.insert(place, word)
        return EditedText(edited, [position in draw for position in range(len(edited))])


class ShortcutWord(ShortcutOrder):
    """One ordinary word inserted at a random place."""

    words: tuple[str, ...] = Field(min_length=1, max_length=1)
