"""The contract of manipulations, and how a task names one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field, JsonValue

from .spec import Spec

if TYPE_CHECKING:
    from numpy.random import Generator
    from torch import Tensor


class ImageManipulation(Spec):
    """A local edit of square images. Its lengths are fractions of the side, so any resolution works."""

    @abstractmethod
    def region(self, side: int) -> Tensor:
        """A (side, side) mask of every pixel that it may change, whatever its visibility."""

    def draw(self, rng: Generator, side: int) -> Any:
        """One image's random parameters."""
        return None

    @abstractmethod
    def apply(self, images: Tensor, draws: Sequence[Any]) -> Tensor:
        """An edited copy of uint8 images (B, 3, side, side), given a draw for each."""


class EditedText(NamedTuple):
    words: Sequence[str]
    region: Sequence[bool]
    """For each of the new words, whether the edit may have written it."""


class TextManipulation(Spec):
    """An edit that replaces or inserts words. All the edits of one label must give one length."""

    def suits(self, words: Sequence[str]) -> bool:
        """A text that it does not suit is left out, and counted."""
        return True

    def draw(self, rng: Generator, length: int) -> Any:
        """One text's random parameters."""
        return None

    @abstractmethod
    def apply(self, words: Sequence[str], draw: Any) -> EditedText: ...


class Edit(Spec):
    """A manipulation's name, with its parameters."""

    name: str
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    code: str | None = None
    """For a user's own manipulation, the digest of its files."""

    def __hash__(self) -> int:
        return hash((self.name, self.code))  # the default fails on a dict


def edit(name: str, **parameters: Any) -> Edit:
    return Edit(name=name, parameters=parameters)


BLANK = edit("blank")
