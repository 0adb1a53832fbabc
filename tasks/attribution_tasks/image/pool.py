"""A source's photographs, decoded once and shared by all the trials that use them."""

import re
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property, lru_cache
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
import PIL
import torch
from numpy.typing import NDArray
from torch import Tensor

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import LocatedSource, Progress, Split, cached_array, deal, natural_classes

from .sources.base import HELD_OUT, VALIDATION, ImageSource, Photo
from .sources.decode import UNREADABLE
from .sources.folder import Folder, is_listing, listed_photos
from .sources.loading import DistinctImages, ImageDecoder

# Held-out first: a photograph that stands in two splits is dropped from the later one.
_MOST: dict[Split, int] = {"test": HELD_OUT, "validation": VALIDATION, "train": 2000}
_FEWEST: dict[Split, int] = {"test": 24, "validation": 6, "train": 48}
_MOST_BYTES_KEPT, _MOST_BYTES_CACHED = 2**30, 2**26


class Overflow:
    """Decoded images that do not fit in memory, in a temporary file that has no name and so is never left behind."""

    def __init__(self, side: int) -> None:
        self._shape = (3, side, side)
        self._count = 0

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the images do)
        weakref.finalize(self, file.close)
        return file

    def append(self, image: NDArray[np.uint8]) -> None:
        self._file.write(image.data)
        self._file.flush()
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        # Forked workers share the file's position, which a mapping does not use.
        offset = index * prod(self._shape)
        return np.array(np.memmap(self._file, np.uint8, "r", offset, self._shape))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as an empty overflow: another process decodes these images itself."""
        return Overflow, (self._shape[-1],)


@dataclass(frozen=True)
class Natural:
    """One split's photographs."""

    photos: Sequence[Photo]
    classes: tuple[int, ...]
    decoder: ImageDecoder
    kept: Sequence[Any]
    """The first images, which are in memory: arrays, or tensors on an accelerator."""
    overflow: Overflow
    """The others."""

    def image(self, index: int) -> Any:
        """Return one image, as uint8 (3, side, side)."""
        if index < len(self.kept):
            return self.kept[index]
        if self.overflow:
            return self.overflow[index - len(self.kept)]
        return self.decoder(self.photos[index])

    def on(self, device: torch.device) -> "Natural":
        images = np.stack([self.image(index) for index in range(len(self.photos))])
        return replace(self, kept=torch.from_numpy(images).to(device).unbind())


@dataclass(frozen=True)
class Wanted:
    """The part of a spec that decides the pool."""

    side: int
    class_count: int
    grouping: str | None
    classes: tuple[tuple[str, ...], ...] | None
    group: str | None
    train_size: int | None
    pad: bool = False
    label_column: str | None = None


@lru_cache(maxsize=4)
def load_pool(located: LocatedSource, wanted: Wanted, progress: Progress) -> Mapping[Split, Natural]:
    source: ImageSource = located.reader
    listing = is_listing(located.path)
    if listing:
        photos = listed_photos(located.path, wanted.label_column, wanted.group)
    else:
        photos = source.photos(located.path)
    given = len(photos)
    named: Sequence[Sequence[str]] | None
    if wanted.classes:
        named = source.categories_named(wanted.classes, photos)
    else:
        named = source.named_classes(wanted.grouping)
    classes = natural_classes({photo.category for photo in photos}, named, wanted.class_count)
    photos = [photo for photo in photos if photo.category in classes]
    if wanted.group and not listing:
        photos = [_grouped(photo, located.path, wanted.group) for photo in photos]
    splits = deal(photos, HELD_OUT, VALIDATION)
    if named:
        splits = {split: _balanced(members, classes) for split, members in splits.items()}

    side = wanted.side
    sizes = dict(_MOST)
    sizes["train"] = wanted.train_size or sizes["train"]
    decoder = ImageDecoder.of(located, side, pad=wanted.pad)
    most_kept = _MOST_BYTES_KEPT // (3 * side**2)
    pool: dict[Split, Natural] = {}
    needed = [photo for split, most in sizes.items() for photo in splits[split][:most]]
    with progress.bar(f"Reading {located.info.name}", len(needed)) as advance:
        at_hand = _from_the_cache(located, wanted, needed, decoder)
        images = DistinctImages(lambda photo: at_hand[photo] if photo in at_hand else decoder(photo))
        for split, most in sizes.items():
            distinct: list[Photo] = []
            kept: list[NDArray[np.uint8]] = []
            overflow = Overflow(side)
            for photo in splits[split]:
                image = images.load(photo)
                if image is None:
                    continue
                distinct.append(photo)
                if images.count <= most_kept:
                    kept.append(image)
                else:
                    overflow.append(image)
                advance(1)
                if len(distinct) == most:
                    break
            labels = tuple(classes[photo.category] for photo in distinct)
            pool[split] = Natural(distinct, labels, decoder, kept, overflow)
    if isinstance(source, Folder):
        unused = len(photos) - images.count - images.duplicates - len(images.unreadable)
        counts = {
            "Images left out that are of none of the classes": given - len(photos),
            "Duplicates left out": images.duplicates,
            "Images left out as more than a split or a class needs": unused,
        }
        read = f"{located.path.name}: Read {images.count:,} images, at {side} x {side} px."
        left_out = [f"{what}: {count:,}." for what, count in counts.items() if count]
        progress.note_once("\n  ".join([read, *left_out]))
    images.report_unreadable(progress)
    for split, fewest in _FEWEST.items():
        size = len(pool[split].classes)
        if size < fewest:
            raise BenchmarkError(
                f"{located.path} has too few distinct, readable images: {size} for the {split} split, which "
                f"needs {fewest}. Give at least 100 in all, and 3,000 if you can."
            )
    return pool


def _from_the_cache(
    located: LocatedSource, wanted: Wanted, photos: Sequence[Photo], decoder: ImageDecoder
) -> dict[Photo, NDArray[np.uint8]]:
    """Return the decoded photographs, if they are public and small enough for the cache to keep a copy."""
    shape = (3, wanted.side, wanted.side)
    if not located.is_public or len(photos) * prod(shape) > _MOST_BYTES_CACHED:
        return {}

    def decode_all() -> NDArray[np.uint8]:
        return np.fromiter(map(decoder, photos), np.dtype((np.uint8, shape)), len(photos))

    files = [(str(photo.path), photo.crop) for photo in photos]
    try:
        images = cached_array(["photographs", files, astuple(decoder)], [located.content, PIL.__version__], decode_all)
    except UNREADABLE:  # the caller names the files
        return {}
    return dict(zip(photos, images, strict=True))


def as_grey(images: Tensor) -> Tensor:
    """Return the images in grey. Grey pixels keep their values.

    This is for a manipulation of grey images, whose colours would give it away.
    """
    grey = images.float().mean(1, keepdim=True).round().to(images.dtype)
    return grey.expand_as(images).contiguous()


def _grouped(photo: Photo, root: Path, pattern: str) -> Photo:
    name = photo.path.relative_to(root).as_posix() if photo.path.is_relative_to(root) else photo.path.name
    match = re.search(pattern, name)
    if not match:
        raise BenchmarkError(f"The group pattern {pattern!r} finds nothing in {name}.")
    return replace(photo, group=match[1] if match.re.groups else match[0])


def _balanced(photos: list[Photo], classes: Mapping[str, int]) -> list[Photo]:
    """Return equally many of each class, in turn, so that a constant answer earns no more than chance."""
    by_class = []
    for label in set(classes.values()):
        by_class.append([photo for photo in photos if classes[photo.category] == label])
    balanced: list[Photo] = []
    for turn in zip(*by_class, strict=False):
        balanced.extend(turn)
    return balanced
