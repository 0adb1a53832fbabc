"""The contract of image manipulations."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import SkipValidation
from torch import Tensor

from .. import BenchmarkError
from ..data import Manipulation, OwnFunctions

__all__ = ["ImageManipulation"]


class ImageManipulation(Manipulation):
    """A local edit of square images. Its lengths are fractions of the side, so any resolution works."""

    @abstractmethod
    def region(self, side: int) -> Tensor:
        """Give a (side, side) mask of every pixel that the edit may change, whatever its visibility."""

    def draw(self, rng: np.random.Generator, side: int) -> Any:
        """Draw one image's random parameters."""
        return None

    @abstractmethod
    def apply(self, images: Tensor, draws: Sequence[Any]) -> Tensor:
        """Give an edited copy of uint8 images (B, 3, side, side), with a draw for each."""

    @classmethod
    def from_functions(cls, functions: OwnFunctions) -> Manipulation:
        """Wrap `region(side)` and `apply(image, rng)`, which work on NumPy arrays."""
        if not hasattr(functions.namespace, "region"):
            raise BenchmarkError(f"{functions.name} is for another kind of data. One for images has region().")
        return _FromFunctions(functions=functions)


class _FromFunctions(ImageManipulation):
    functions: SkipValidation[OwnFunctions]

    def region(self, side: int) -> Tensor:
        mask = np.asarray(self.functions.call("region", side))
        if mask.shape != (side, side) or mask.dtype != bool:
            raise BenchmarkError(f"{self.functions.name}: region(side) must return a (side, side) array of booleans.")
        return torch.tensor(mask.copy())

    def draw(self, rng: np.random.Generator, side: int) -> np.random.Generator:
        return np.random.default_rng(rng.integers(2**63))

    def apply(self, images: Tensor, draws: Sequence[np.random.Generator]) -> Tensor:
        arrays = images.permute(0, 2, 3, 1).cpu().numpy()
        pairs = zip(arrays, draws, strict=True)
        edited = [np.asarray(self.functions.call("apply", image.copy(), rng)) for image, rng in pairs]
        if any(image.shape != arrays.shape[1:] or image.dtype != np.uint8 for image in edited):
            raise BenchmarkError(f"{self.functions.name}: apply(image, rng) must return a uint8 array (side, side, 3).")
        return torch.from_numpy(np.stack(edited)).permute(0, 3, 1, 2).to(images.device)
