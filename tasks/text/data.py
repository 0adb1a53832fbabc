"""The spec of modified texts."""

from typing import ClassVar, Literal

from pydantic import Field

from attribution_benchmark._core.data import ModifiedData
from attribution_benchmark._core.progress import Progress
from attribution_benchmark._core.source import LocatedSource
from attribution_benchmark._data.labels import LabelledData

from .sources.base import Columns


class TextData(LabelledData):
    libraries: ClassVar = ("numpy", "regex", "torch", "transformers")

    kind: Literal["texts"] = "texts"
    revision: Literal[1] = 1
    """Raise it, and the tasks' versions, when the same spec comes to build other words."""
    max_words: int = Field(ge=4)
    train_size: int = Field(ge=1)
    validation_size: int = Field(ge=1)
    test_size: int = 1000
    columns: Columns = Columns()
    classes: tuple[tuple[str, ...], ...] | None = None
    """For each natural class, its values in the label column."""

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        from .modified import modified_texts

        return modified_texts(self, source, progress)
