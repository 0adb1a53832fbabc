"""A user's plain functions, behind the manipulations' contract. The engine checks their regions as any other's."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.errors import BenchmarkError, unknown
from .._core.manipulation import EditedText, ImageManipulation, TextManipulation
from .._core.spec import Spec
from .._methods.own_code import call_own


class _Own(Spec):
    name: str
    functions: Any
    parameters: dict[str, Any]

    def draw(self, rng: np.random.Generator, size: int) -> np.random.Generator:
        return np.random.default_rng(rng.integers(2**63))

    def call(self, function: str, *arguments: Any) -> Any:
        accepted = inspect.signature(getattr(self.functions, function)).parameters
        keywords = {name: value for name, value in self.parameters.items() if name in accepted}
        return call_own(self.name, getattr(self.functions, function), *arguments, **keywords)


class _OwnImages(_Own, ImageManipulation):
    def region(self, side: int) -> Tensor:
        mask = np.asarray(self.call("region", side))
        if mask.shape != (side, side) or mask.dtype != bool:
            raise BenchmarkError(f"{self.name}: region(side) must return a (side, side) array of booleans.")
        return torch.tensor(mask.copy())

    def apply(self, images: Tensor, draws: Sequence[np.random.Generator]) -> Tensor:
        arrays = images.permute(0, 2, 3, 1).cpu().numpy()
        edited = [np.asarray(self.call("apply", image.copy(), rng)) for image, rng in zip(arrays, draws, strict=True)]
        if any(each.shape != arrays.shape[1:] or each.dtype != np.uint8 for each in edited):
            raise BenchmarkError(f"{self.name}: apply(image, rng) must return a uint8 array (side, side, 3).")
        return torch.from_numpy(np.stack(edited)).permute(0, 3, 1, 2).to(images.device)


class _OwnTexts(_Own, TextManipulation):
    def suits(self, words: Sequence[str]) -> bool:
        return not hasattr(self.functions, "suits") or bool(self.call("suits", list(words)))

    def apply(self, words: Sequence[str], draw: np.random.Generator) -> EditedText:
        match self.call("apply", list(words), draw):
            case ([*edited], region) if all(isinstance(word, str) for word in edited):
                return EditedText(edited, [bool(inside) for inside in region])
        raise BenchmarkError(f"{self.name}: apply(words, rng) must return the new words, and a boolean for each.")


def adapt(name: str, functions: Any, parameters: dict[str, Any]) -> ImageManipulation | TextManipulation:
    if not hasattr(functions, "apply"):
        raise BenchmarkError(f"{name} is no manipulation: it needs apply(), and for images region() too.")
    present = [getattr(functions, each) for each in ("apply", "region", "suits") if hasattr(functions, each)]
    accepted = {key for function in present for key in inspect.signature(function).parameters}
    for key in parameters.keys() - accepted:
        raise BenchmarkError(f"{name}: {unknown('parameter', key, accepted)}")
    kind = _OwnImages if hasattr(functions, "region") else _OwnTexts
    return kind(name=name, functions=functions, parameters=parameters)
