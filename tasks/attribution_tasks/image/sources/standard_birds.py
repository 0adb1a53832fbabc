"""The photographs of CUB's species 1 to 50, on which the shared boards are defined.

They are known by their names and their mean colours, so a copy at another size or quality is the same data.
"""

import csv
import hashlib
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Survey

from .base import ImageSource, Photo
from .decode import UNREADABLE, decode

FINGERPRINTS = Path(__file__).with_name("standard_birds.csv")
"""`scripts/fingerprint_birds.py` writes it. Its order decides the splits."""
SIDE = 72
"""What the small models' photographs are decoded to. A smaller copy would have to be enlarged."""
TOLERANCE = 4
"""In grey levels. Reducing a photograph to 224 px moved its mean colour by at most 1.4."""
_ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


def name_digest(file: Path) -> str:
    """Of the species' folder and the file's name, whatever its format."""
    return hashlib.sha256(f"{file.parent.name}/{file.stem}".encode(errors="replace")).hexdigest()[:12]


def mean_colour(file: Path) -> NDArray[np.float64]:
    """Of the central square, which is what a model sees."""
    return decode(Photo(file, ""), SIDE).mean((1, 2))


@cache
def _fingerprints() -> list[dict[str, str]]:
    return list(csv.DictReader(FINGERPRINTS.read_text(encoding="ascii").splitlines()))


class StandardBirds(ImageSource):
    def photos(self, path: Path) -> list[Photo]:
        """The index files play no part, so they may list anything."""
        root, named = _root(path), defaultdict(list)
        for file in sorted(root.glob("images/*/*")):
            if file.suffix.lower() in _ENDINGS:
                named[name_digest(file)].append(file)
        if missing := [row for row in _fingerprints() if row["name"] not in named]:
            raise BenchmarkError(
                f"it lacks {len(missing):,} of the {len(_fingerprints()):,} photographs of species 1 to 50 under their "
                f"official names, such as one of species {missing[0]['species']}."
            )
        found = [named[row["name"]] for row in _fingerprints()]
        if twice := next((files for files in found if len(files) > 1), None):
            raise BenchmarkError(f"it holds one photograph as both {twice[0]} and {twice[1].name}. Keep one format.")
        return [Photo(file, f"species {row['species']}") for (file,), row in zip(found, _fingerprints(), strict=True)]

    def files(self, path: Path) -> dict[str, Path]:
        root = _root(path)
        return {photo.path.relative_to(root).as_posix(): photo.path for photo in self.photos(path)}

    def survey(self, path: Path, encoding: str | None) -> Survey:
        for photo, row in zip(self.photos(path), _fingerprints(), strict=True):
            try:
                with Image.open(photo.path) as image:
                    side = min(image.size)
                gap = np.abs(mean_colour(photo.path) - list(bytes.fromhex(row["colour"]))).max()
            except UNREADABLE as error:
                raise BenchmarkError(f"{photo.path} cannot be read ({error}).") from error
            if side < SIDE:
                raise BenchmarkError(f"{photo.path.name} has a side of {side} px, and {SIDE} are needed.")
            if gap > TOLERANCE:
                raise BenchmarkError(
                    f"the mean colour of {photo.path.name} is {gap:.0f} levels from the original's, and {TOLERANCE} "
                    "are allowed. A copy may be scaled and re-encoded, but not cropped, stretched or recoloured."
                )
        return Survey()

    def describe(self, path: Path) -> str:
        return "a subset of CUB-200-2011, the photographs of species 1 to 50"


def _root(path: Path) -> Path:
    return path / "CUB_200_2011" if (path / "CUB_200_2011/images").is_dir() else path
