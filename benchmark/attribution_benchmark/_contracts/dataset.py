"""The contract behind `benchmark.build_dataset`: its settings, and what each kind of data does with them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray
from pydantic import Field

from .._base.spec import Spec
from .examples import ModifiedData, Split
from .labels import Reassignment
from .model import Pretrained
from .task import Task
from .task_file import ManipulationTable, SourceTable, TaskFile


class DatasetSettings(Spec):
    """The arguments of `build_dataset`. None stands for the default of the source."""

    source: str
    manipulation: ManipulationTable | None = None
    r: Reassignment = None
    classes: list[list[str]] | None = Field(default=None, min_length=2, max_length=100)
    resolution: int | None = Field(default=None, ge=16, le=1024)
    seed: int = 0
    train_size: int | None = Field(default=None, ge=1, le=10**7)
    label_column: str | None = None
    text_column: str | None = None
    group: str | None = None
    fit: Literal["crop", "pad"] | None = None
    max_words: int | None = Field(default=None, ge=4, le=10_000)
    cased: bool | None = None
    beta: float | None = Field(default=None, ge=0, le=1)
    standard_data: bool | None = None
    encoding: str | None = None
    header: bool | None = None

    def as_task_file(self, default_manipulation: str) -> TaskFile:
        """Return the task file that has these settings. Building from it gives a dataset the data of a task."""
        source_keys = {"classes", "train_size", "label_column", "text_column", "group", "fit"}
        return TaskFile(
            format_version=1,
            name=self.source,
            seeds=[self.seed],
            reassignment=self.r,
            source=SourceTable(name=self.source, **self.model_dump(include=source_keys, exclude_none=True)),
            manipulations=[self.manipulation or ManipulationTable(name=default_manipulation)],
            model=self.model_dump(include={"resolution", "max_words", "cased"}, exclude_none=True),
        )


class RelabelledData(ModifiedData, Protocol):
    """Modified data that know their labels from before the reassignment."""

    def classes(self, labelling: int) -> int:
        """Count the classes."""

    def original_labels(self, split: Split) -> Sequence[int]:
        """Return the original label of each input."""


class DatasetRow(NamedTuple):
    """One input of a dataset, before it takes the form of a tensor, a table's row or a file."""

    content: Any
    """Its entry in `Examples.content`."""
    region: NDArray[Any]
    label: int
    original_label: int


class DatasetBuilder(ABC):
    """Builds datasets of one kind. Register it, under its source's name, in `attribution_benchmark.datasets`."""

    settings: tuple[str, ...]
    """The fields of `DatasetSettings` that apply, beside `source` and `seed`."""
    layout: str
    """A paragraph on the files that `write` makes, for the README of a saved dataset."""

    @abstractmethod
    def task(self, settings: DatasetSettings) -> Task:
        """Return a task whose first trial has the data. They must have `classes` and `original_labels`."""

    @abstractmethod
    def for_torch(self, row: DatasetRow) -> tuple[Any, Any]:
        """Return the input and the region of a torch Dataset's item."""

    @abstractmethod
    def for_huggingface(self, row: DatasetRow) -> tuple[Any, Any]:
        """Return the input and the region of a Hugging Face Dataset's row."""

    @abstractmethod
    def huggingface_features(self) -> tuple[Any, Any]:
        """Return the Hugging Face features of those two columns."""

    @abstractmethod
    def write(self, folder: Path, splits: Mapping[str, Iterable[DatasetRow]], classes: int) -> None:
        """Write the splits into an empty folder, as ordinary files."""

    @abstractmethod
    def explained_model(self, model: Any, settings: Mapping[str, Any], data: Any, labelling: int) -> Pretrained:
        """Wrap a model that takes the dataset's inputs, so that methods can explain it as it is."""
