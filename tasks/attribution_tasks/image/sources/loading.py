"""Loading a source's photographs: on the source's own scale, and without the unreadable and the duplicates."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark.data import LocatedSource, Progress

from .base import Photo
from .decode import UNREADABLE, Scale, decode


def is_grey(source: LocatedSource) -> bool:
    return bool(source.survey.settings.get("grey"))


@dataclass(frozen=True)
class ImageDecoder:
    side: int
    scale: Scale | None
    pad: bool
    grey: bool

    @classmethod
    def of(cls, source: LocatedSource, side: int, *, pad: bool = False) -> Self:
        scale: Any = source.survey.settings.get("scale")
        return cls(side, tuple(scale) if scale else None, pad, is_grey(source))

    def __call__(self, photo: Photo) -> NDArray[np.uint8]:
        image = decode(photo, self.side, self.scale, pad=self.pad)
        if self.grey:
            image = image[[1, 1, 1]]
        return np.ascontiguousarray(image)


class DistinctImages:
    """Decodes photographs in turn, and counts those that it leaves out."""

    def __init__(self, decoder: Callable[[Photo], NDArray[np.uint8]]) -> None:
        self._decoder = decoder
        self._seen: set[bytes] = set()
        self.unreadable: list[str] = []
        self.duplicates = 0

    @property
    def count(self) -> int:
        return len(self._seen)

    def load(self, photo: Photo) -> NDArray[np.uint8] | None:
        """Return the image, or None if it is unreadable or has the pixels of an earlier one."""
        try:
            image = self._decoder(photo)
        except UNREADABLE as error:
            self.unreadable.append(f"{photo.path} ({error})")
            return None
        fingerprint = hashlib.sha256(image.data).digest()
        if fingerprint in self._seen:
            self.duplicates += 1
            return None
        self._seen.add(fingerprint)
        return image

    def report_unreadable(self, progress: Progress) -> None:
        if self.unreadable:
            progress.note_once(f"Left out {len(self.unreadable)} unreadable files:\n  " + "\n  ".join(self.unreadable))
