"""Modified images, made on demand: with the edit that carries a new label, or with the four marks of votes."""

import copy
from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import (
    Assignment,
    Edit,
    Examples,
    LabelledData,
    Labelling,
    LocatedSource,
    ModifiedData,
    Progress,
    Split,
    derive_seed,
    generator_for,
)
from attribution_benchmark.manipulations.image import ImageManipulation
from attribution_manipulations.blank import Blank

from ..votes.data import MarkPainter
from ..votes.specs import VotesData
from .pool import Natural, Wanted, as_grey, load_pool
from .sources.loading import is_grey

Window = tuple[slice, slice]
_WHOLE: Window = (slice(None), slice(None))


class ModifiedImages:
    def __init__(
        self,
        source: LocatedSource,
        pool: Mapping[Split, Natural],
        labellings: Sequence[Labelling],
        *,
        seed: int,
        margin: int,
        box: float | None,
    ) -> None:
        self.source = source
        self.labellings = labellings
        self._pool = pool
        self._seed = seed
        self._margin = margin
        self.side = pool["train"].decoder.side - 2 * margin
        self._boxed = box is not None
        self._box = int((box or 1) * self.side)
        self._checked = True
        self._manipulations: list[list[ImageManipulation]] = [
            [ImageManipulation.load(edit) for edit in matrices.edits] for matrices in labellings
        ]
        self._regions = [
            [manipulation.region(self._box).numpy() for manipulation in group] for group in self._manipulations
        ]
        # A labelling's effective region is the union of the regions of its manipulations.
        self._joint = [np.any(regions, axis=0) for regions in self._regions]
        if not self._boxed and np.sum(self._joint, axis=0).max() > 1:
            raise BenchmarkError("The regions of different labellings overlap; they must be disjoint.")

    def for_training_on(self, device: torch.device) -> Self:
        """Return the data to train on. On an accelerator the images stay there as uint8, and are edited there.

        The check of the regions is then skipped, since it would wait for the device at every step. Certification
        still makes it.
        """
        if device.type == "cpu":
            return self
        moved = copy.copy(self)
        moved._pool = {"train": self._pool["train"].on(device)}
        moved._checked = False
        return moved

    def classes(self, labelling: int) -> int:
        return self.labellings[labelling].classes

    def size(self, split: Split) -> int:
        return len(self._pool[split].classes)

    def original_labels(self, split: Split) -> Sequence[int]:
        return self._pool[split].classes

    def examples(
        self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False, version: int = 0
    ) -> Examples:
        """Return the modified images, with their labels and effective regions.

        Version 0 is the dataset. Each other is a fresh draw of crops, labels and manipulations, to train on.
        """
        images, windows, learned = self._edited(split, indices, labelling, (swapped,), version)
        regions = np.zeros((len(self._joint), len(indices), self.side, self.side), dtype=bool)
        for position, image_windows in enumerate(windows):
            for mark, window in enumerate(image_windows):
                regions[mark, position][window] = self._joint[mark]
        has_region = [bool(region.any()) for region in self._regions[labelling]]
        noncorrelating = None
        if len(regions) > 1:
            other_regions = np.delete(regions, labelling, axis=0)
            noncorrelating = list(np.logical_or.reduce(other_regions))
        return Examples(
            content=images,
            labels=[assignment.label for assignment in learned],
            edited=[has_region[assignment.edit] for assignment in learned],
            regions=list(regions[labelling]),
            noncorrelating=noncorrelating,
        )

    def training_batch(self, indices: Sequence[int], labelling: int, swaps: Sequence[bool], version: int) -> Examples:
        """Return the images and labels of `examples`, for each of `swaps` in turn. They share their crops."""
        images, _, learned = self._edited("train", indices, labelling, swaps, version)
        return Examples(content=images, labels=[assignment.label for assignment in learned], edited=(), regions=())

    def _edited(
        self, split: Split, indices: Sequence[int], labelling: int, swaps: Sequence[bool], version: int
    ) -> tuple[Tensor, list[list[Window]], list[Assignment]]:
        """Return the modified images, the windows of each, and the assignments of the labelling to be learned."""
        images, windows = self._crop(split, indices, version)
        images = torch.cat([images] * len(swaps))
        windows = windows * len(swaps)
        for mark, matrices in enumerate(self.labellings):
            rngs = self._generators(split, [*indices] * len(swaps), version, mark)
            assignments = []
            for (swapped, index), rng in zip(product(swaps, indices), rngs, strict=True):
                original_label = self._pool[split].classes[index]
                shift = matrices.shift_for(index) if swapped and mark == labelling else 0
                assignments.append(matrices.assign(original_label, rng, shift=shift))
            mark_windows = [image_windows[mark] for image_windows in windows]
            self._plant(mark, images, mark_windows, assignments, rngs)
            if mark == labelling:
                learned = assignments
        return images, windows, learned

    def _generators(
        self, split: Split, indices: Sequence[int], version: int, purpose: object
    ) -> list[np.random.Generator]:
        seed = derive_seed(self._seed, split, version, purpose)
        return [generator_for(seed, index) for index in indices]

    def _crop(self, split: Split, indices: Sequence[int], version: int) -> tuple[Tensor, list[list[Window]]]:
        """Return the cropped natural images, and for each image the window of each labelling."""
        side, margin = self.side, self._margin
        naturals = [self._pool[split].image(index) for index in indices]
        # On the host they are arrays, which NumPy slices and flips several times as fast as torch.
        library: Any = torch if isinstance(naturals[0], Tensor) else np
        if not version and not self._boxed:  # nothing is drawn
            centres = [natural[:, margin : margin + side, margin : margin + side] for natural in naturals]
            whole_windows = [_WHOLE] * len(self._joint)
            return torch.as_tensor(library.stack(centres)), [whole_windows] * len(indices)
        images, windows = [], []
        for natural, rng in zip(naturals, self._generators(split, indices, version, "layout"), strict=True):
            top, left = rng.integers(2 * margin + 1, size=2) if version else (margin, margin)
            image = natural[:, top : top + side, left : left + side]
            if version and rng.random() < 0.5:
                image = library.flip(image, (-1,))
            images.append(image)
            windows.append(self._windows(rng))
        return torch.as_tensor(library.stack(images)), windows

    def _windows(self, rng: np.random.Generator) -> list[Window]:
        """Return a window for each labelling: the whole image, or else boxes that do not overlap."""
        count = len(self._joint)
        box = self._box
        if not self._boxed:
            return [_WHOLE] * count
        # All are drawn again on any overlap, so that no labelling's box has a favoured place.
        for _ in range(10_000):
            corners = rng.integers(self.side - box + 1, size=(count, 2)).tolist()
            if all(abs(a[0] - b[0]) >= box or abs(a[1] - b[1]) >= box for a, b in combinations(corners, 2)):
                return [(slice(top, top + box), slice(left, left + box)) for top, left in corners]
        raise BenchmarkError(f"{count} boxes of {box} px do not fit apart in an image of {self.side} px.")

    def _plant(
        self,
        mark: int,
        images: Tensor,
        windows: Sequence[Window],
        assignments: Sequence[Assignment],
        rngs: Sequence[np.random.Generator],
    ) -> None:
        """Apply one labelling's manipulations to `images`, in place."""
        for edit, manipulation in enumerate(self._manipulations[mark]):
            chosen = [position for position, assignment in enumerate(assignments) if assignment.edit == edit]
            if not chosen or type(manipulation) is Blank:
                continue
            views = [images[position, :, *windows[position]] for position in chosen]
            before = torch.stack(views)
            draws = [manipulation.draw(rngs[position], self._box) for position in chosen]
            after = manipulation.apply(before.clone(), draws)
            if is_grey(self.source):
                after = as_grey(after)
            if self._checked:
                changed = after.numpy() != before.numpy()
                if (changed & ~self._regions[mark][edit]).any():
                    name = self.labellings[mark].edits[edit].name
                    raise BenchmarkError(f"Manipulation {name} changed pixels outside its region.")
            for view, edited in zip(views, after, strict=True):
                view.copy_(edited)


_FIRST, _SECOND = np.triu_indices(4, 1)  # the six pairs among four boxes
_LAYOUTS_AT_ONCE = 64
_ROUNDS = 1000


class MarkedImages:
    def __init__(
        self,
        source: LocatedSource,
        pool: Mapping[Split, Natural],
        marks: Sequence[Sequence[Edit]],
        margin: int,
        box: float,
    ) -> None:
        self.source = source
        self._pool = pool
        self._margin = margin
        self.side = pool["train"].decoder.side - 2 * margin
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
                # Drawn for every image, so that an image's later draws do not depend on its states.
                draws = [manipulation.draw(rng, self._box) for rng in rngs]
                chosen = [position for position, image_states in enumerate(states) if image_states[kind] == state]
                if not chosen:
                    continue
                boxes = np.stack([images[position, :, *windows[position][kind]] for position in chosen])
                edited = manipulation.apply(torch.from_numpy(boxes), [draws[position] for position in chosen])
                if is_grey(self.source):
                    edited = as_grey(edited)
                for position, box in zip(chosen, edited.numpy(), strict=True):
                    window = windows[position][kind]
                    images[position, :, *window] = box
                    masks[position, kind, *window] = True
        return Examples(content=torch.from_numpy(images), labels=(), edited=(), regions=()), list(masks)

    def _natural(self, split: Split, index: int, rng: np.random.Generator) -> NDArray[Any]:
        """Return a natural image: with a random crop and flip for training, and its centre for the other splits."""
        top, left = rng.integers(2 * self._margin + 1, size=2) if split == "train" else (self._margin, self._margin)
        image = self._pool[split].image(index)[:, top : top + self.side, left : left + self.side]
        if split == "train" and rng.random() < 0.5:
            return image[..., ::-1]
        return image

    def _windows(self, rng: np.random.Generator) -> list[tuple[slice, slice]]:
        """Return four boxes that do not overlap.

        A layout is dropped whole on any overlap, so that no kind of mark has a favoured place.
        """
        for _ in range(_ROUNDS):
            corners = rng.integers(self.side - self._box + 1, size=(_LAYOUTS_AT_ONCE, 4, 2))
            distances = np.abs(corners[:, _FIRST] - corners[:, _SECOND]).max(2)
            apart = (distances >= self._box).all(1)
            if apart.any():
                first_layout = corners[apart.argmax()].tolist()
                return [(slice(top, top + self._box), slice(left, left + self._box)) for top, left in first_layout]
        raise BenchmarkError(f"Four boxes of {self._box} px do not fit apart in an image of {self.side} px.")


class ImageData(LabelledData):
    libraries: ClassVar = ("numpy", "pillow", "torch")

    kind: Literal["images"] = "images"
    revision: Literal[1] = 1
    """Raise it, and the tasks' versions, when the same spec comes to build other pixels."""
    side: int = Field(ge=16, le=1024)
    box: float | None = Field(default=None, gt=0, le=1 / 3)
    """If set, each labelling edits only its own square of this side, placed at random for each input."""
    grouping: str | None = None
    """The source's name for the natural classes."""
    classes: tuple[tuple[str, ...], ...] | None = None
    """Or else, for each natural class, its categories."""
    group: str | None = None
    """A pattern that finds a file's group, such as a patient, in its path; or a column. Splits keep groups whole."""
    train_size: int | None = None
    margin: int = Field(default=0, ge=0)
    """Spare pixels on each edge, for the random crops that training takes before the edit."""
    pad: bool | None = None
    """Whether to keep the whole of each image, on black, in place of its central square."""
    label_column: str | None = None

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        wanted = Wanted(
            side=self.side + 2 * self.margin,
            class_count=self.labellings[0].classes,
            grouping=self.grouping,
            classes=self.classes,
            group=self.group,
            train_size=self.train_size,
            pad=bool(self.pad),
            label_column=self.label_column,
        )
        pool = load_pool(source, wanted, progress)
        return ModifiedImages(source, pool, self.labellings, seed=self.seed, margin=self.margin, box=self.box)


class ImageVotes(VotesData):
    libraries: ClassVar = ImageData.libraries

    kind: Literal["image-votes"] = "image-votes"
    revision: Literal[1] = 1
    side: int = Field(ge=16, le=1024)
    box: float = Field(gt=0, le=1 / 3)
    """The side of a mark's box, as a fraction of the image's."""
    margin: int = Field(ge=0)
    group: str | None = None
    train_size: int | None = None
    pad: bool | None = None

    def painter(self, source: LocatedSource, progress: Progress) -> MarkPainter:
        wanted = Wanted(
            side=self.side + 2 * self.margin,
            class_count=2,
            grouping=None,
            classes=None,
            group=self.group,
            train_size=self.train_size,
            pad=bool(self.pad),
        )
        pool = load_pool(source, wanted, progress)
        return MarkedImages(source, pool, self.marks, self.margin, self.box)
