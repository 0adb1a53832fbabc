"""An offline stand-in for real data."""

import random
from importlib.util import find_spec
from pathlib import Path

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Split

from .base import HELD_OUT, VALIDATION, ImageSource, Photo

# Only files that are in the wheels, and only colour ones: hue does nothing to grey.
_FILES = {
    "skimage/data/astronaut.png": (512, 512),
    "skimage/data/chelsea.png": (451, 300),
    "skimage/data/coffee.png": (600, 400),
    "skimage/data/ihc.png": (512, 512),
    "skimage/data/motorcycle_left.png": (741, 500),
    "skimage/data/rocket.jpg": (640, 427),
    "sklearn/datasets/images/china.jpg": (640, 427),
    "sklearn/datasets/images/flower.jpg": (640, 427),
}
# Each split takes its crops from its own columns of a photograph, so that no two share a pixel.
_COLUMNS: list[tuple[Split, float, float, int]] = [
    ("train", 0.0, 0.3, 1000),
    ("test", 0.3, 0.55, HELD_OUT),
    ("train", 0.55, 0.85, 1000),
    ("validation", 0.85, 1.0, VALIDATION),
]
_SMALLEST_CROP = 64


class Crops(ImageSource):
    """Stand-in: crops of eight photographs that scikit-image and scikit-learn ship."""

    built_in = stand_in = True
    terms = (
        "These are crops of sample photographs that scikit-image and scikit-learn ship. Each stays under its own "
        "terms, which those libraries give. scikit-learn's two are under CC BY 2.0, and need attribution."
    )

    def class_name(self, photo: Photo) -> str:
        return photo.path.stem

    def bundled_path(self) -> Path:
        return _package_folder("skimage")

    def files(self, path: Path) -> dict[str, Path]:
        files = {}
        for name in _FILES:
            package, inside = name.split("/", 1)
            files[name] = _package_folder(package) / inside
        return files

    def describe(self, path: Path) -> str:
        return "demo data, crops of 8 sample photographs"

    def photos(self, path: Path) -> list[Photo]:
        rng = random.Random(0)
        photos = []
        for name, file in self.files(path).items():
            width, height = _FILES[name]
            for split, start, stop, total in _COLUMNS:
                first, last = round(start * width), round(stop * width)
                for _ in range(total // len(_FILES)):
                    side = rng.randint(_SMALLEST_CROP, last - first)
                    left, top = rng.randint(first, last - side), rng.randint(0, height - side)
                    photos.append(Photo(file, name, split, (left, top, left + side, top + side)))
        return photos


def _package_folder(package: str) -> Path:
    """Find a package's folder without importing it, which takes a second."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise BenchmarkError(f"The demo photographs need {package}, which is not installed.")
    return Path(spec.origin).parent


PHOTOS = Crops()
