"""Photographs with four marks, each in a box of its own, for votes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, Examples, LocatedSource, Split
from attribution_benchmark.manipulations.image import ImageManipulation

from .pool import Natural, as_grey, is_grey

_FIRST, _SECOND = np.triu_indices(4, 1)
_LAYOUTS_AT_ONCE, _ROUNDS = 64, 1000


class MarkedImages:
    def __init__(
        self,
        source: LocatedSource,
        pool: Mapping[Split, Natural],
        marks: Sequence[Sequence[Edit]],
        margin: int,
        box: float,
    ) -> None:
        self.source, self._pool, self._margin = source, pool, margin
        self.side = pool["train"].images.shape[-1] - 2 * margin
        self._box = int(box * self.side)
        self._marks = [[ImageManipulation.load(edit) for edit in variants] for variants in marks]

    def size(self, split: Split) -> int:
        return len(self._pool[split].classes)

    def paint(
        self, split: Split, indices: Sequence[int], states: Sequence[Sequence[int]], rngs: Sequence[np.random.Generator]
    ) -> tuple[Examples, list[NDArray[Any]]]:
        images = np.stack([self._natural(split, index, rng) for index, rng in zip(indices, rngs, strict=True)])
        windows = [self._windows(rng) for rng in rngs]
        masks = np.zeros((len(images), 4, self.side, self.side), dtype=bool)
        for kind, variants in enumerate(self._marks):
            for state, manipulation in zip((1, -1), variants, strict=True):
                draws = [manipulation.draw(rng, self._box) for rng in rngs]
                if not (chosen := [at for at, each in enumerate(states) if each[kind] == state]):
                    continue
                boxes = torch.from_numpy(np.stack([images[at, :, *windows[at][kind]] for at in chosen]))
                edited = manipulation.apply(boxes, [draws[at] for at in chosen])
                for at, box in zip(chosen, (as_grey(edited) if is_grey(self.source) else edited).numpy(), strict=True):
                    images[at, :, *windows[at][kind]], masks[at, kind, *windows[at][kind]] = box, True
        return Examples(content=torch.from_numpy(images), labels=(), edited=(), regions=()), list(masks)

    def _natural(self, split: Split, index: int, rng: np.random.Generator) -> NDArray[Any]:
        """Training takes a random crop and flip, and the other splits the centre."""
        top, left = rng.integers(2 * self._margin + 1, size=2) if split == "train" else (self._margin, self._margin)
        image = self._pool[split].images.numpy()[index, :, top : top + self.side, left : left + self.side]
        return image[..., ::-1] if split == "train" and rng.random() < 0.5 else image

    def _windows(self, rng: np.random.Generator) -> list[tuple[slice, slice]]:
        """A layout is dropped whole on any overlap, so that no kind of mark has a favoured place."""
        for _ in range(_ROUNDS):
            corners = rng.integers(self.side - self._box + 1, size=(_LAYOUTS_AT_ONCE, 4, 2))
            apart = (np.abs(corners[:, _FIRST] - corners[:, _SECOND]).max(2) >= self._box).all(1)
            if apart.any():
                return [(slice(y, y + self._box), slice(x, x + self._box)) for y, x in corners[apart.argmax()].tolist()]
        raise BenchmarkError(f"Four boxes of {self._box} px do not fit apart in an image of {self.side} px.")
