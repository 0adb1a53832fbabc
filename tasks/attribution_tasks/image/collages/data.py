"""Collages, painted on demand: photographs with soft edges, on a blurred one."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Examples, LocatedSource, Progress, Split

from ..sources.decode import as_rgb
from ..sources.folder import Folder
from ..sources.loading import DistinctImages, ImageDecoder
from .layouts import ARRANGEMENTS, Crop, Layout, drawn_layouts, shipped_layouts

BACKGROUND = 32
_BLUR = 12 / 224
_EDGE = 6 / 68


class Collages:
    """A source's collages, in splits.

    The first `candidates` are the "test" split. The last are the background, on which methods may also fit.
    """

    def __init__(
        self,
        source: LocatedSource,
        progress: Progress,
        *,
        seed: int,
        side: int,
        pieces: int,
        candidates: int,
        by_category: bool,
    ) -> None:
        self.source = source
        self.progress = progress
        self._side = side
        self._by_category = by_category
        self._photos = source.reader.photos(source.path)
        self._arrangement = ARRANGEMENTS[pieces]
        self._small = int(side * self._arrangement.piece_side)
        self._pieces: dict[tuple[int, Crop | None], NDArray[np.uint8]] = {}
        self._layers = lru_cache(4)(self._painted)
        if source.standard:
            layouts = shipped_layouts(self._arrangement)
        else:
            layouts = self._drawn(seed, candidates + BACKGROUND)
        self._layouts: dict[Split, list[Layout]] = {
            "test": layouts[:candidates],
            "validation": layouts[-BACKGROUND:],
            "train": layouts[candidates:] or layouts,
        }

    def _drawn(self, seed: int, most: int) -> list[Layout]:
        images = DistinctImages(ImageDecoder.of(self.source, self._small))

        @cache
        def is_usable(number: int) -> bool:
            image = images.load(self._photos[number])
            if image is not None:
                self._pieces[number, None] = image
            return image is not None

        pieces = self._arrangement.pieces
        layouts = list(islice(drawn_layouts(self._photos, self._arrangement, seed, is_usable), most))
        if not layouts:
            raise BenchmarkError(f"{self.source.path} has too few distinct, readable images: a collage takes {pieces}.")
        if isinstance(self.source.reader, Folder):
            used = f"{pieces * len(layouts):,} of its {len(self._photos):,} images"
            made = f"Made {len(layouts)} collages of {self._side} px, from {used}."
            lines = [f"{self.source.path.name}: {made}"]
            if images.duplicates:
                lines.append(f"Duplicates left out: {images.duplicates:,}.")
            self.progress.note_once("\n  ".join(lines))
        images.report_unreadable(self.progress)
        return layouts

    def size(self, split: Split) -> int:
        return len(self._layouts[split])

    def unit(self, index: int) -> str:
        layout = self._layouts["test"][index]
        first = self._photos[layout.pieces[0].photo]
        return first.category if self._by_category else f"collage {index}"

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        layers = [self._layers(self._layouts[split][index]) for index in indices]
        return Examples(
            content=torch.from_numpy(np.stack([whole for _, whole, _ in layers])),
            labels=[0] * len(layers),
            edited=[True] * len(layers),
            regions=[np.logical_or.reduce(marks) for _, _, marks in layers],
            truth=[{"marks": marks} for _, _, marks in layers],
        )

    def with_only(self, index: int, kept: NDArray[np.bool_]) -> Examples:
        background, whole, marks = self._layers(self._layouts["test"][index])
        content = np.stack([np.where(marks[row].any(0), whole, background) for row in kept])
        return Examples(content=torch.from_numpy(content), labels=[0] * len(kept), edited=[True] * len(kept))

    def _painted(self, layout: Layout) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Return the background alone, the whole collage, and a mask for each piece."""
        side, small = self._side, self._small
        sharp = Image.fromarray(self._decoded(layout.background, None, side).transpose(1, 2, 0))
        background = np.asarray(sharp.filter(ImageFilter.GaussianBlur(_BLUR * side))).transpose(2, 0, 1)
        # A piece fades in linearly from its edges.
        inwards = np.minimum(np.arange(small), np.arange(small)[::-1]) + 0.5
        ramp = np.minimum(inwards / (_EDGE * small), 1)
        opacity = np.outer(ramp, ramp)
        whole = background.copy()
        marks = np.zeros((len(layout.pieces), side, side), bool)
        for piece, mark in zip(layout.pieces, marks, strict=True):
            top, left = int(piece.top * side), int(piece.left * side)
            box = np.s_[..., top : top + small, left : left + small]
            picture = self._piece(piece.photo, piece.crop)
            whole[box] = np.rint(opacity * picture + (1 - opacity) * background[box])
            mark[box] = True
        return background, whole, marks

    def _piece(self, number: int, crop: Crop | None) -> NDArray[np.uint8]:
        if (number, crop) not in self._pieces:
            self._pieces[number, crop] = self._decoded(number, crop, self._small)
        return self._pieces[number, crop]

    def _decoded(self, number: int, crop: Crop | None, side: int) -> NDArray[np.uint8]:
        photo = self._photos[number]
        if crop is None:
            return ImageDecoder.of(self.source, side)(photo)
        full = as_rgb(photo, None, None)
        left = crop[0] * full.width
        top = crop[1] * full.height
        width = crop[2] * full.width
        box = left, top, min(left + width, full.width), min(top + width, full.height)
        return np.asarray(full.resize((side, side), Image.Resampling.BICUBIC, box)).transpose(2, 0, 1)
