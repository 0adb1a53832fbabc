"""An offline stand-in for real reviews."""

import random
import re
import tomllib
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from ...reading.files import Reading
from .base import Columns, Text, TextSource

_GRAMMAR = Path(__file__).with_suffix(".toml")
_COUNT = 5000


class Reviews(TextSource):
    """Stand-in: beer reviews from a seeded generator."""

    built_in = stand_in = True

    def bundled_path(self) -> Path:
        return _GRAMMAR

    def describe(self, path: Path) -> str:
        return "stand-in data, generated beer reviews"

    def texts(self, path: Path, columns: Columns, reading: Reading | None = None) -> Iterator[Text]:
        grammar = tomllib.loads(_GRAMMAR.read_text(encoding="utf-8"))
        words = {slot: choices.split() for slot, choices in grammar["words"].items()}
        # Early words in a list are the commonest, as in real text.
        weights = {slot: list(accumulate(1 / (rank + 5) for rank in range(len(each)))) for slot, each in words.items()}
        rng = random.Random(0)

        def fill(slot: re.Match[str]) -> str:
            return rng.choices(words[slot[1]], cum_weights=weights[slot[1]])[0]

        for _ in range(_COUNT):
            most = 1 + int(rng.random() * 3)
            sentences = [
                re.sub(r"<(\w+)>", fill, template)
                for part in grammar["parts"].values()
                for template in rng.sample(part, int(rng.random() * (most + 1)) or int(rng.random() < 0.6))
            ]
            yield Text(re.sub(r"\ba (?=[aeiou])", "an ", " ".join(sentences)))


REVIEWS = Reviews()
