"""Modified images, made on demand: reassign each label, then plant the edit that carries it."""

import copy
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attribution_benchmark import BenchmarkError
from attribution_benchmark._core.data import Examples, Split
from attribution_benchmark._core.digests import derive_seed
from attribution_benchmark._core.illustration import Illustration
from attribution_benchmark._core.manipulation import ImageManipulation
from attribution_benchmark._core.source import LocatedSource
from attribution_benchmark._data.edits import resolve
from attribution_benchmark._data.labels import Assignment
from attribution_benchmark._data.randomness import generator_for

from .data import ImageData
from .pictures import illustrate
from .pool import Natural

Window = tuple[slice, slice]
_WHOLE: Window = (slice(None), slice(None))


class ModifiedImages:
    def __init__(self, spec: ImageData, source: LocatedSource, pool: Mapping[Split, Natural]) -> None:
        self.spec, self.source = spec, source
        self._checked = True
        self._pool = pool
        self._box = spec.side if spec.box is None else int(spec.box * spec.side)
        self._manipulations: list[list[ImageManipulation]] = [
            [resolve(edit, ImageManipulation) for edit in labelling.edits] for labelling in spec.labellings
        ]
        self._regions = [[each.region(self._box).numpy() for each in group] for group in self._manipulations]
        self._joint = [np.any(regions, axis=0) for regions in self._regions]
        if spec.box is None and np.sum(self._joint, axis=0).max() > 1:
            raise BenchmarkError("The regions of different labels overlap; they must be disjoint.")

    def for_training_on(self, device: torch.device) -> Self:
        """On an accelerator the images stay there as uint8, and are edited there.

        The check of the regions would wait for the device at every step; certification still makes it.
        """
        if device.type == "cpu":
            return self
        moved = copy.copy(self)
        moved._pool, moved._checked = {"train": self._pool["train"].on(device)}, False
        return moved

    def size(self, split: Split) -> int:
        return len(self._pool[split].classes)

    def examples(
        self, split: Split, indices: Sequence[int], label: int, *, swapped: bool = False, version: int = 0
    ) -> Examples:
        """Version 0 is the dataset. Each other is a fresh draw of crops, labels and edits, to train on."""
        images, windows = self._crop(split, indices, version)
        regions = np.zeros((len(self._joint), len(indices), self.spec.side, self.spec.side), dtype=bool)
        for mark, labelling in enumerate(self.spec.labellings):
            rngs = self._generators(split, indices, version, mark)
            assignments = []
            for position, (index, rng) in enumerate(zip(indices, rngs, strict=True)):
                shift = labelling.shift_for(index) if swapped and mark == label else 0
                assignments.append(labelling.assign(self._pool[split].classes[index], rng, shift=shift))
                regions[mark, position][windows[position][mark]] = self._joint[mark]
            self._plant(mark, images, [own[mark] for own in windows], assignments, rngs)
            if mark == label:
                learned = assignments
        has_region = [bool(region.any()) for region in self._regions[label]]
        return Examples(
            content=images,
            labels=[assignment.label for assignment in learned],
            edited=[has_region[assignment.edit] for assignment in learned],
            regions=list(regions[label]),
            decoys=list(np.logical_or.reduce(np.delete(regions, label, axis=0))) if len(regions) > 1 else None,
        )

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        image = examples.content[position].numpy()
        return illustrate(image, examples.regions[position], examples.decoy(position), heat)

    def _generators(
        self, split: Split, indices: Sequence[int], version: int, purpose: object
    ) -> list[np.random.Generator]:
        seed = derive_seed(self.spec.seed, split, version, purpose)
        return [generator_for(seed, index) for index in indices]

    def _crop(self, split: Split, indices: Sequence[int], version: int) -> tuple[Tensor, list[list[Window]]]:
        """The natural images, and for each the window of each labelling."""
        side, margin = self.spec.side, self.spec.margin
        if not version and self.spec.box is None:  # nothing is drawn
            centres = self._pool[split].images[:, :, margin : margin + side, margin : margin + side]
            return torch.stack([centres[index] for index in indices]), [[_WHOLE] * len(self._joint)] * len(indices)
        images, windows = [], []
        for index, rng in zip(indices, self._generators(split, indices, version, "layout"), strict=True):
            top, left = rng.integers(2 * margin + 1, size=2) if version else (margin, margin)
            image = self._pool[split].images[index, :, top : top + side, left : left + side]
            images.append(image.flip(-1) if version and rng.random() < 0.5 else image)
            windows.append(self._windows(rng))
        return torch.stack(images), windows

    def _windows(self, rng: np.random.Generator) -> list[Window]:
        count, box = len(self._joint), self._box
        if self.spec.box is None:
            return [_WHOLE] * count
        # All are drawn again on any overlap, so that no labelling's box has a favoured place.
        for _ in range(10_000):
            corners = rng.integers(self.spec.side - box + 1, size=(count, 2)).tolist()
            if all(abs(a[0] - b[0]) >= box or abs(a[1] - b[1]) >= box for a, b in combinations(corners, 2)):
                return [(slice(top, top + box), slice(left, left + box)) for top, left in corners]
        raise BenchmarkError(f"{count} boxes of {box} px do not fit apart in an image of {self.spec.side} px.")

    def _plant(
        self,
        mark: int,
        images: Tensor,
        windows: Sequence[Window],
        assignments: Sequence[Assignment],
        rngs: Sequence[np.random.Generator],
    ) -> None:
        for edit, manipulation in enumerate(self._manipulations[mark]):
            chosen = [position for position, assignment in enumerate(assignments) if assignment.edit == edit]
            if not chosen:
                continue
            views = [images[position, :, *windows[position]] for position in chosen]
            before = torch.stack(views)
            after = manipulation.apply(before.clone(), [manipulation.draw(rngs[p], self._box) for p in chosen])
            if self._checked and ((after.numpy() != before.numpy()) & ~self._regions[mark][edit]).any():
                name = self.spec.labellings[mark].edits[edit].name
                raise BenchmarkError(f"Manipulation {name} changed pixels outside its region.")
            for view, edited in zip(views, after, strict=True):
                view.copy_(edited)
