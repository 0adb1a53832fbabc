"""The bird photographs of Zhou, Booth, Ribeiro and Shah (2022)."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import ClassVar

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Download, Survey

from .folder import Folder
from .photo import Photo

_COMMIT = "611e82155f382ebf187a61c17d35cb596b261536"
_DATASET = PurePosixPath("image_saliency/bird_dataset")
_PAIRS = (
    ("brandts cormorant", "pelagic cormorant"),
    ("fish crow", "common raven"),
    ("forsters tern", "common tern"),
    ("pomarine jaeger", "long tailed jaeger"),
)


class ZhouBirds(Folder):
    """Zhou et al.'s birds: four pairs of look-alike species."""

    download = Download(
        urls=(f"https://github.com/YilunZhou/feature-attribution-evaluation/archive/{_COMMIT}.tar.gz",),
        folder=_DATASET,
        terms=(
            "These photographs were collected by Zhou, Booth, Ribeiro and Shah (AAAI 2022). Their copyright "
            "stays with their owners: use them for research only, and cite the paper. No checksum is "
            "published, so only the archive's layout is checked."
        ),
    )
    groupings: ClassVar = {
        **{f"any-{n}": ((first,), (second,)) for n, (first, second) in enumerate(_PAIRS, 1)},
        "look-alike-1": (("fish crow",), ("common raven",)),
        "look-alike-2": (("forsters tern",), ("common tern",)),
        "distinct-1": (("fish crow",), ("common tern",)),
        "distinct-2": (("pelagic cormorant",), ("long tailed jaeger",)),
    }

    def photos(self, path: Path) -> list[Photo]:
        photos = [
            replace(photo, category=photo.category.lower().replace("_", " ").replace("-", " "))
            for photo in super().photos(_root(path))
        ]
        present = {(photo.split, photo.category) for photo in photos}
        for split in ("train", "validation", "test"):
            for species in sum(_PAIRS, ()):
                if (split, species) not in present:
                    raise BenchmarkError(
                        f"{path} does not hold Zhou et al.'s birds: it has no {split} images of {species}. "
                        "The layout is {train,val,test}/<species>/*.png."
                    )
        return photos

    def files(self, path: Path) -> dict[str, Path]:
        return super().files(_root(path))

    def survey(self, path: Path, encoding: str | None) -> Survey:
        """They are known to be 8-bit colour photographs."""
        return Survey()

    def describe(self, path: Path) -> str:
        return f"Zhou et al.'s birds, {len(self.photos(path)):,} photographs"


def _root(path: Path) -> Path:
    return path / _DATASET if (path / _DATASET).is_dir() else path


ZHOU_BIRDS = ZhouBirds()
