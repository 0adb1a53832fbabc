"""A source's photographs, decoded once and shared by all the trials that use them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from benchmark import BenchmarkError
from benchmark._core import registry
from benchmark._core.data import Split
from benchmark._core.progress import Progress
from benchmark._core.source import LocatedSource
from benchmark._data.splits import deal

from .decode import UNREADABLE, decode
from .sources.base import HELD_OUT, VALIDATION, ImageSource, Photo

# Held-out first: a photograph that stands in two splits is dropped from the later one.
_MOST: dict[Split, int] = {"test": HELD_OUT, "validation": VALIDATION, "train": 2000}
_FEWEST: dict[Split, int] = {"test": 24, "validation": 6, "train": 48}


@dataclass(frozen=True)
class Natural:
    images: Tensor
    classes: tuple[int, ...]


@lru_cache(maxsize=4)
def load_pool(
    located: LocatedSource, side: int, grouping: str | None, count: int, progress: Progress
) -> Mapping[Split, Natural]:
    source: ImageSource = registry.load("source", located.info.name)
    photos = source.photos(located.path)
    classes = source.classes(photos, grouping, count)
    splits = deal([photo for photo in photos if photo.category in classes], HELD_OUT, VALIDATION)
    if grouping in source.groupings:
        splits = {split: _balanced(members, classes) for split, members in splits.items()}

    pool: dict[Split, Natural] = {}
    seen: set[bytes] = set()
    unreadable: list[str] = []
    total = sum(min(len(splits[split]), most) for split, most in _MOST.items())
    with progress.bar(f"Reading {located.info.name}", total) as advance:
        for split, most in _MOST.items():
            images, labels = [], []
            for photo in splits[split]:
                try:
                    image = decode(photo, side)
                except UNREADABLE as error:
                    unreadable.append(f"{photo.path} ({error})")
                    continue
                if (fingerprint := hashlib.sha256(image.tobytes()).digest()) not in seen:
                    seen.add(fingerprint)
                    images.append(image)
                    labels.append(classes[photo.category])
                    advance(1)
                if len(images) == most:
                    break
            stacked = np.array(images, dtype=np.uint8).reshape(-1, 3, side, side)
            pool[split] = Natural(torch.from_numpy(np.ascontiguousarray(stacked)), tuple(labels))
    if unreadable:
        progress.note(f"Left out {len(unreadable)} unreadable files:\n  " + "\n  ".join(unreadable))
    for split, fewest in _FEWEST.items():
        if (found := len(pool[split].classes)) < fewest:
            raise BenchmarkError(
                f"{located.path} has too few distinct, readable images: {found} for the {split} split, which "
                f"needs {fewest}. Give at least 100 in all, and 3,000 if you can."
            )
    return pool


def _balanced(photos: list[Photo], classes: Mapping[str, int]) -> list[Photo]:
    """Equally many of each class, in turn, so that a constant answer earns no more than chance."""
    members = {label: [p for p in photos if classes[p.category] == label] for label in set(classes.values())}
    return [photo for turn in zip(*members.values(), strict=False) for photo in turn]
