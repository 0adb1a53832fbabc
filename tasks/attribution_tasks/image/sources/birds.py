"""Bird photographs: Caltech-UCSD Birds-200-2011 in its official layout, and those of Zhou et al. (2022)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import ClassVar

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Download, Split, Survey

from .base import ImageSource, Photo, species_name
from .folder import Folder
from .standard_birds import StandardBirds

_FULL_SIZE = 11_788
_NAMES = "images.txt"
_SPECIES = "image_class_labels.txt"
_SPLITS = "train_test_split.txt"
_SPLIT_FLAGS: dict[str, Split] = {"1": "train", "0": "test"}


def _species(*numbers: int) -> tuple[str, ...]:
    return tuple(f"species {number}" for number in numbers)


_BLACKBIRDS = _species(9, 10, 11, 12, 26, 27)
_CROWS = _species(4, 29, 30, 49)


class Cub(ImageSource):
    """Caltech-UCSD Birds-200-2011 (Wah, Branson, Welinder, Perona and Belongie)."""

    terms = (
        "CUB-200-2011 is by Wah, Branson, Welinder, Perona and Belongie. The photographs' copyright stays with their "
        "owners: use them for non-commercial research and education only, and cite the dataset."
    )
    download = Download(
        urls=(
            "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
            "https://s3.amazonaws.com/fast-ai-imageclas/CUB_200_2011.tgz",
        ),
        sha256="0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081",
        folder=PurePosixPath("CUB_200_2011"),
        terms=f"{terms} The download is 1.15 GB.",
    )
    standard = StandardBirds()
    # A species has only 60 photographs, so a class is a group of them.
    groupings: ClassVar = {
        "look-alike-1": (_BLACKBIRDS, _CROWS),
        "look-alike-2": (_species(37, 39, 43, 22), _species(38, 40, 41, 32, 31, 33)),
        "distinct-1": (  # water birds and land birds
            _species(1, 2, 3, 5, 6, 7, 8, 23, 24, 25, 44, 45, 46, 50),
            _species(13, 14, 15, 16, 17, 18, 19, 20, 21, 28, 34, 35, 36, 42),
        ),
        "distinct-2": (_BLACKBIRDS + _CROWS, _species(14, 15, 16, 17, 20, 35, 42, 47, 48)),
    }

    def photos(self, path: Path) -> list[Photo]:
        root = _root(path)
        names = _read_index(root / _NAMES)
        species = _read_index(root / _SPECIES)
        splits = _read_index(root / _SPLITS)
        if not names:
            raise BenchmarkError(f"{root / _NAMES} lists no images.")
        photos = []
        for key, name in names.items():
            if not species.get(key, "").isdecimal():
                raise BenchmarkError(f"{root / _SPECIES} gives no species number for image {key}.")
            if splits.get(key) not in _SPLIT_FLAGS:
                raise BenchmarkError(f"{root / _SPLITS} gives neither 0 nor 1 for image {key}.")
            file = root / "images" / name
            if not file.is_file():
                raise BenchmarkError(f"{root / _NAMES} lists {name}, which is not in {root / 'images'}.")
            (category,) = _species(int(species[key]))
            photos.append(Photo(file, category, _SPLIT_FLAGS[splits[key]]))
        return photos

    def class_name(self, photo: Photo) -> str:
        return species_name(photo)

    def named_classes(self, grouping: str | None) -> Sequence[Sequence[str]] | None:
        # Where the natural class says nothing, any split of all the species serves.
        if grouping and grouping.startswith("any-"):
            return None
        return super().named_classes(grouping)

    def files(self, path: Path) -> dict[str, Path]:
        root = _root(path)
        files = [root / _NAMES, root / _SPECIES, root / _SPLITS, *(photo.path for photo in self.photos(path))]
        return {file.relative_to(root).as_posix(): file for file in files}

    def describe(self, path: Path) -> str:
        photos = self.photos(path)
        species = {photo.category for photo in photos}
        name = "CUB-200-2011" if len(photos) == _FULL_SIZE else "a subset of CUB-200-2011"
        return f"{name}, {len(photos):,} photographs of {len(species)} species"


def _root(path: Path) -> Path:
    for root in (path, path / "CUB_200_2011"):
        if (root / _NAMES).is_file():
            return root
    raise BenchmarkError(
        f"{path} does not hold CUB-200-2011: it has no {_NAMES}. Give the unpacked CUB_200_2011 folder."
    )


def _read_index(file: Path) -> dict[str, str]:
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except (FileNotFoundError, UnicodeDecodeError) as error:
        raise BenchmarkError(f"{file} is missing, or is not UTF-8 text.") from error
    index: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        fields = line.strip().split(maxsplit=1)
        if not fields:
            continue
        if len(fields) != 2 or not fields[0].isdecimal() or fields[0] in index:
            raise BenchmarkError(f"{file}, line {number}: expected a new image number and a value: {line[:60]!r}.")
        index[fields[0]] = fields[1]
    return index


CUB = Cub()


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

    terms = (
        "These photographs were collected by Zhou, Booth, Ribeiro and Shah (AAAI 2022). Their copyright stays with "
        "their owners: use them for research only, and cite the paper."
    )
    download = Download(
        urls=(f"https://github.com/YilunZhou/feature-attribution-evaluation/archive/{_COMMIT}.tar.gz",),
        folder=_DATASET,
        terms=f"{terms} No checksum is published, so only the archive's layout is checked.",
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
            for photo in super().photos(_splits_root(path))
        ]
        present = {(photo.split, photo.category) for photo in photos}
        for split in ("train", "validation", "test"):
            for species in chain.from_iterable(_PAIRS):
                if (split, species) not in present:
                    raise BenchmarkError(
                        f"{path} does not hold Zhou et al.'s birds: it has no {split} images of {species}. "
                        "The layout is {train,val,test}/<species>/*.png."
                    )
        return photos

    def files(self, path: Path) -> dict[str, Path]:
        return super().files(_splits_root(path))

    def survey(self, path: Path, encoding: str | None) -> Survey:
        """Return an empty survey, since these are known to be 8-bit colour photographs."""
        return Survey()

    def describe(self, path: Path) -> str:
        return f"Zhou et al.'s birds, {len(self.photos(path)):,} photographs"


def _splits_root(path: Path) -> Path:
    return path / _DATASET if (path / _DATASET).is_dir() else path


ZHOU_BIRDS = ZhouBirds()
