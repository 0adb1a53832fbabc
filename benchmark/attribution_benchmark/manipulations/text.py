"""The contract of text manipulations."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import SkipValidation

from .. import BenchmarkError
from ..data import Manipulation, OwnFunctions

__all__ = ["EditedText", "TextManipulation"]


class EditedText(NamedTuple):
    """What a text manipulation returns."""

    words: Sequence[str]
    region: Sequence[bool]
    """For each of the new words, whether the edit may have written it."""


class TextManipulation(Manipulation):
    """An edit that replaces or inserts words. All the edits of one labelling must give one length."""

    def suits(self, words: Sequence[str]) -> bool:
        """Say whether the edit can be made. A text that it does not suit is left out, and counted."""
        return True

    def draw(self, rng: np.random.Generator, length: int) -> Any:
        """Draw one text's random parameters."""
        return None

    @abstractmethod
    def apply(self, words: Sequence[str], draw: Any) -> EditedText:
        """Edit one text."""

    @classmethod
    def from_functions(cls, functions: OwnFunctions) -> Manipulation | None:
        """Wrap `apply(words, rng)`, and `suits(words)` if there is one."""
        return None if hasattr(functions.namespace, "region") else _FromFunctions(functions=functions)


class _FromFunctions(TextManipulation):
    functions: SkipValidation[OwnFunctions]

    def suits(self, words: Sequence[str]) -> bool:
        if not hasattr(self.functions.namespace, "suits"):
            return True
        return bool(self.functions.call("suits", list(words)))

    def draw(self, rng: np.random.Generator, length: int) -> np.random.Generator:
        return np.random.default_rng(rng.integers(2**63))

    def apply(self, words: Sequence[str], draw: np.random.Generator) -> EditedText:
        match self.functions.call("apply", list(words), draw):
            case ([*edited], region) if all(isinstance(word, str) for word in edited):
                return EditedText(edited, [bool(inside) for inside in region])
        name = self.functions.name
        raise BenchmarkError(f"{name}: apply(words, rng) must return the new words, and a boolean for each.")
