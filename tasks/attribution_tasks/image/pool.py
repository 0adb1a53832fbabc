"""A source's photographs, decoded once and shared by all the trials that use them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import LocatedSource, Progress, Split, deal, natural_classes

from .sources.base import HELD_OUT, VALIDATION, ImageSource, Photo
from .sources.decode import UNREADABLE, decode
from .sources.folder import Folder, is_listing, listed_photos

# Held-out first: a photograph that stands in two splits is dropped from the later one.
_MOST: dict[Split, int] = {"test": HELD_OUT, "validation": VALIDATION, "train": 2000}
_FEWEST: dict[Split, int] = {"test": 24, "validation": 6, "train": 48}


@dataclass(frozen=True)
class Natural:
    images: Tensor
    classes: tuple[int, ...]

    def on(self, device: torch.device) -> "Natural":
        return Natural(self.images.to(device), self.classes)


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
    listing, scale = is_listing(located.path), located.survey.settings.get("scale")
    photos = listed_photos(located.path, wanted.label_column, wanted.group) if listing else source.photos(located.path)
    given = len(photos)
    black_and_white: Any = tuple(scale) if isinstance(scale, list) else None
    named = wanted.classes or source.named_classes(wanted.grouping)
    classes = natural_classes({photo.category for photo in photos}, named, wanted.class_count)
    photos = [photo for photo in photos if photo.category in classes]
    if wanted.group and not listing:
        photos = [_grouped(photo, located.path, wanted.group) for photo in photos]
    splits = deal(photos, HELD_OUT, VALIDATION)
    if named:
        splits = {split: _balanced(members, classes) for split, members in splits.items()}

    side, sizes = wanted.side, dict(_MOST)
    sizes["train"] = wanted.train_size or sizes["train"]
    pool: dict[Split, Natural] = {}
    seen: set[bytes] = set()
    unreadable: list[str] = []
    duplicates = 0
    total = sum(min(len(splits[split]), most) for split, most in sizes.items())
    with progress.bar(f"Reading {located.info.name}", total) as advance:
        for split, most in sizes.items():
            images, labels = [], []
            for photo in splits[split]:
                try:
                    image = decode(photo, side, black_and_white, pad=wanted.pad)
                    image = image[[1, 1, 1]] if is_grey(located) else image
                except UNREADABLE as error:
                    unreadable.append(f"{photo.path} ({error})")
                    continue
                if (fingerprint := hashlib.sha256(image.tobytes()).digest()) not in seen:
                    seen.add(fingerprint)
                    images.append(image)
                    labels.append(classes[photo.category])
                    advance(1)
                else:
                    duplicates += 1
                if len(images) == most:
                    break
            stacked = np.array(images, dtype=np.uint8).reshape(-1, 3, side, side)
            pool[split] = Natural(torch.from_numpy(np.ascontiguousarray(stacked)), tuple(labels))
    if isinstance(source, Folder):
        counts = {
            "Images left out that are of none of the classes": given - len(photos),
            "Duplicates left out": duplicates,
            "Images left out as more than a split or a class needs": len(photos)
            - len(seen)
            - duplicates
            - len(unreadable),
        }
        read = f"{located.path.name}: Read {len(seen):,} images, at {side} x {side} px."
        progress.note_once("\n  ".join([read, *(f"{what}: {count:,}." for what, count in counts.items() if count)]))
    if unreadable:
        progress.note_once(f"Left out {len(unreadable)} unreadable files:\n  " + "\n  ".join(unreadable))
    for split, fewest in _FEWEST.items():
        if (found := len(pool[split].classes)) < fewest:
            raise BenchmarkError(
                f"{located.path} has too few distinct, readable images: {found} for the {split} split, which "
                f"needs {fewest}. Give at least 100 in all, and 3,000 if you can."
            )
    return pool


def is_grey(source: LocatedSource) -> bool:
    return bool(source.survey.settings.get("grey"))


def as_grey(images: Tensor) -> Tensor:
    """For an edit of grey images, whose colours would give it away. Grey pixels keep their values."""
    return images.float().mean(1, keepdim=True).round().to(images.dtype).expand_as(images).contiguous()


def _grouped(photo: Photo, root: Path, pattern: str) -> Photo:
    name = photo.path.relative_to(root).as_posix() if photo.path.is_relative_to(root) else photo.path.name
    if not (match := re.search(pattern, name)):
        raise BenchmarkError(f"The group pattern {pattern!r} finds nothing in {name}.")
    return replace(photo, group=match[1 if match.re.groups else 0])


def _balanced(photos: list[Photo], classes: Mapping[str, int]) -> list[Photo]:
    """Equally many of each class, in turn, so that a constant answer earns no more than chance."""
    members = {label: [p for p in photos if classes[p.category] == label] for label in set(classes.values())}
    return [photo for turn in zip(*members.values(), strict=False) for photo in turn]
