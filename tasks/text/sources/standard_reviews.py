"""Lei, Barzilay and Jaakkola's three held-out files, on which the shared boards are defined.

They are known by their unpacked text, whatever their names, packing and line endings.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Survey

from ...reading.files import InputFile, input_files
from .base import Columns, Text, TextSource

HELD_OUT = {
    "reviews.aspect0.heldout.txt.gz": ("55b62cd18f6fa6a7", "297fba742adeeb571fadac652c2dddb0"),
    "reviews.aspect1.heldout.txt.gz": ("04b9ccdc4a95269f", "2f959b3a77ce785aeb2853ffc30aa072"),
    "reviews.aspect2.heldout.txt.gz": ("ab0c59dbbc473348", "32c113854a598037d6f0a0faaf6d7a33"),
}
"""For each file, how the SHA-256 of its first line begins, and that of all its lines."""


class StandardReviews(TextSource):
    def texts(self, path: Path, columns: Columns, encoding: str | None = None) -> Iterator[Text]:
        found = dict(filter(None, map(_recognised, input_files(path, encoding))))
        if missing := [name for name in HELD_OUT if name not in found]:
            raise BenchmarkError(
                f"no file in it has the text of {' or '.join(missing)}. `benchmark data fetch beer` gets all three."
            )
        return (Text(line.partition("\t")[2]) for name in HELD_OUT for line in found[name])

    def survey(self, path: Path, encoding: str | None) -> Survey:
        self.texts(path, Columns(), encoding)
        others = len(input_files(path)) - len(HELD_OUT)
        notes = (f"beer: tasks on the standard data read the three held-out files, and not the {others} beside them.",)
        return Survey(settings={"encoding": encoding} if encoding else {}, notes=notes if others else ())

    def describe(self, path: Path) -> str:
        return "BeerAdvocate, the three held-out files of Lei et al."


def _recognised(file: InputFile) -> tuple[str, list[str]] | None:
    """A file's official name, and its lines. Any other is read no further than its first line."""
    with suppress(BenchmarkError):
        lines = filter(None, map(str.strip, file.lines()))
        first = next(lines, "")
        for name, (start, whole) in HELD_OUT.items():
            if _digest(first).startswith(start) and _digest("\n".join(kept := [first, *lines])).startswith(whole):
                return name, kept
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
