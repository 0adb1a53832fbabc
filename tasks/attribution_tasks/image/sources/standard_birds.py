"""The photographs of CUB's species 1 to 50, on which the shared boards are defined.

They are known by their names and their appearance, so a copy at another size or quality is the same data.
"""

import csv
import hashlib
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Survey

from .base import ImageSource, Photo, species_name
from .decode import UNREADABLE, decode

FINGERPRINTS = Path(__file__).with_name("standard_birds.csv")
"""`scripts/fingerprint_birds.py` writes it. Its order decides the splits."""
SIDE = 72
"""What the small models' photographs are decoded to. A smaller copy would have to be enlarged."""
TOLERANCE = 4
"""In grey levels. Reducing a photograph to 224 px moved its mean colour by at most 1.4."""
LAYOUT_TOLERANCE = 12
"""In bits. Scaling and re-encoding changed at most 5, and mirroring about 27."""
DETAIL, DETAIL_TOLERANCE = 11.42, 0.1
"""The photographs' mean detail. Scaling moved it by at most 9%, and a blur of 1 px in 224 by 13%."""
_ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


def name_digest(file: Path) -> str:
    """Return a digest of the species' folder and the file's name, whatever its format."""
    return hashlib.sha256(f"{file.parent.name}/{file.stem}".encode(errors="replace")).hexdigest()[:12]


class Appearance(NamedTuple):
    """The appearance of a photograph's central square, which is what a model sees."""

    colour: NDArray[np.float64]
    layout: int
    """A digest of 64 bits, of which few change unless the picture's light and dark parts move."""
    detail: float
    """The mean step in grey level from one pixel to the next."""


def appearance(file: Path) -> Appearance:
    pixels = decode(Photo(file, ""), SIDE)
    grey = pixels.mean(0)
    cells = grey.reshape(8, SIDE // 8, 8, SIDE // 8).mean((1, 3)).ravel()
    signs = _directions() @ (cells - cells.mean()) > 0
    layout = int.from_bytes(np.packbits(signs).tobytes())
    vertical_step = np.abs(np.diff(grey, axis=0)).mean()
    horizontal_step = np.abs(np.diff(grey, axis=1)).mean()
    detail = (vertical_step + horizontal_step) / 2
    return Appearance(pixels.mean((1, 2)), layout, float(detail))


@cache
def _directions() -> NDArray[np.float64]:
    """Return the layout digest's projections. NumPy promises that this older generator's numbers never change."""
    return np.random.RandomState(0).standard_normal((64, 64))


@cache
def _fingerprints() -> list[dict[str, str]]:
    return list(csv.DictReader(FINGERPRINTS.read_text(encoding="ascii").splitlines()))


class StandardBirds(ImageSource):
    def photos(self, path: Path) -> list[Photo]:
        """Return the standard photographs, found by name. The index files play no part, so they may list anything."""
        root = _root(path)
        named = defaultdict(list)
        for file in sorted(root.glob("images/*/*")):
            if file.suffix.lower() in _ENDINGS:
                named[name_digest(file)].append(file)
        missing = [row for row in _fingerprints() if row["name"] not in named]
        if missing:
            raise BenchmarkError(
                f"it lacks {len(missing):,} of the {len(_fingerprints()):,} photographs of species 1 to 50 under their "
                f"official names, such as one of species {missing[0]['species']}."
            )
        photos = []
        for row in _fingerprints():
            files = named[row["name"]]
            if len(files) > 1:
                raise BenchmarkError(
                    f"it holds one photograph as both {files[0]} and {files[1].name}. Keep one format."
                )
            photos.append(Photo(files[0], f"species {row['species']}"))
        return photos

    def class_name(self, photo: Photo) -> str:
        return species_name(photo)

    def files(self, path: Path) -> dict[str, Path]:
        root = _root(path)
        return {photo.path.relative_to(root).as_posix(): photo.path for photo in self.photos(path)}

    def survey(self, path: Path, encoding: str | None) -> Survey:
        details = [_checked(photo, row).detail for photo, row in zip(self.photos(path), _fingerprints(), strict=True)]
        ratio = fmean(details) / DETAIL
        if abs(ratio - 1) > DETAIL_TOLERANCE:
            raise BenchmarkError(
                f"its photographs have {ratio:.0%} of the originals' fine detail. A copy may be scaled and "
                "re-encoded, but not blurred or sharpened."
            )
        return Survey()

    def describe(self, path: Path) -> str:
        return "a subset of CUB-200-2011, the photographs of species 1 to 50"


def _checked(photo: Photo, original: dict[str, str]) -> Appearance:
    """Return a photograph's appearance, after checking it against the original's fingerprint."""
    try:
        with Image.open(photo.path) as image:
            side = min(image.size)
        measured = appearance(photo.path)
    except UNREADABLE as error:
        raise BenchmarkError(f"{photo.path} cannot be read ({error}).") from error
    if side < SIDE:
        raise BenchmarkError(f"{photo.path.name} has a side of {side} px, and {SIDE} are needed.")
    original_colour = list(bytes.fromhex(original["colour"]))
    gap = np.abs(measured.colour - original_colour).max()
    if gap > TOLERANCE:
        raise BenchmarkError(
            f"the mean colour of {photo.path.name} is {gap:.0f} levels from the original's, and {TOLERANCE} "
            "are allowed. A copy may be scaled and re-encoded, but not cropped, stretched or recoloured."
        )
    changed_bits = (measured.layout ^ int(original["layout"], 16)).bit_count()
    if changed_bits > LAYOUT_TOLERANCE:
        raise BenchmarkError(f"{photo.path.name} is not laid out as the original is. It may be mirrored or rotated.")
    return measured


def _root(path: Path) -> Path:
    return path / "CUB_200_2011" if (path / "CUB_200_2011/images").is_dir() else path
