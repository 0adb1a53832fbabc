"""A user's TOML task file: the part that all modalities share. Each reads its own model and manipulations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, ConfigDict, Field, PositiveFloat

from .._base.errors import BenchmarkError
from .._base.spec import Spec
from .._code.own import OwnCode
from .labels import Labelling, Matrix, Reassignment, keep_with_probability
from .manipulation import Edit, outside_name
from .task import Task, Trial


class SourceTable(Spec):
    name: str
    path: str | None = None
    classes: list[str | list[str]] | None = Field(default=None, min_length=2, max_length=100)
    group: str | None = None
    text_column: str | None = None
    label_column: str | None = None
    train_size: int | None = Field(default=None, ge=1, le=10**7)
    fit: Literal["crop", "pad"] | None = None
    ignore: list[str] = Field(default_factory=list)
    header: bool | None = None
    axes: str | None = None

    @property
    def natural_classes(self) -> tuple[tuple[str, ...], ...] | None:
        if not self.classes:
            return None
        return tuple((names,) if isinstance(names, str) else tuple(names) for names in self.classes)


class EditTable(Spec):
    """A manipulation as a task file names it. Any key but `name` is one of its parameters."""

    model_config = ConfigDict(extra="allow")
    name: str

    def edit(self, file: Path, defaults: Mapping[str, Any] | None = None) -> Edit:
        """Make the edit. A user's own is looked for beside the task `file`, and carries the digest of its code."""
        parameters = {**(defaults or {}), **(self.model_extra or {})}
        outside = outside_name(self.name)
        if outside is None:
            return Edit(name=self.name, parameters=parameters)
        name, code = OwnCode(outside).pin(file.parent)
        return Edit(name=name, parameters=parameters, code=code)


class ManipulationTable(EditTable):
    """One manipulation against its absence, or a `name` for several `edits` with their `choice` matrix."""

    edits: list[EditTable] | None = Field(default=None, min_length=2, max_length=100)
    choice: Matrix | None = None


class TrainingTable(Spec):
    steps: int | None = Field(default=None, ge=10, le=10**7)
    epochs: int | None = Field(default=None, ge=1, le=10**4)
    batch: int | None = Field(default=None, ge=2, le=2**14)
    rate: PositiveFloat | None = None


class TaskFile(Spec):
    """A task file's content. The modality reads `model`, and builds the trials."""

    format_version: Literal[1]
    name: str | None = None
    version: int = Field(default=1, ge=1, le=10**9)
    seeds: list[int] = Field(default=[1, 2], min_length=1, max_length=1000)
    samples: int = Field(default=16, ge=1, le=10**5)
    bar: float = Field(default=0.9, ge=0.9, le=1)
    votes: bool = False
    """Whether to make a votes task, in place of one trial for each manipulation."""
    reassignment: Reassignment = Field(default=None, validation_alias=AliasChoices("r", "reassignment"))
    """The key `r`: the probability of keeping a label, or the K x K matrix."""
    source: SourceTable
    manipulations: list[ManipulationTable] = Field(default_factory=list, max_length=100)
    model: dict[str, Any] = Field(default_factory=dict)
    training: TrainingTable = TrainingTable()

    def refuse(self, *keys: str) -> None:
        """Raise BenchmarkError if the file sets one of these keys of `source`, which this modality would ignore."""
        refused = sorted(self.source.model_fields_set.intersection(keys))
        if refused:
            raise BenchmarkError(f"source.{refused[0]} does not apply to the source {self.source.name}.")

    def labelling(self, edits: Sequence[Edit], choice: Matrix | None) -> Labelling:
        """Join the file's classes and reassignment matrix with one manipulation's edits."""
        matrix = self.reassignment if isinstance(self.reassignment, tuple) else None
        classes = len(matrix or self.source.classes or choice or edits)
        if self.source.classes and len(self.source.classes) != classes:
            raise BenchmarkError(
                f"The reassignment matrix needs a row for each of the {len(self.source.classes)} classes."
            )
        if classes < 2:
            raise BenchmarkError("The reassignment matrix needs at least two classes.")
        if choice is None and len(edits) != classes:
            raise BenchmarkError(
                f"There are {classes} classes, so give a list of {classes} manipulations, one for each. "
                "In a task file, list them as `edits`, or give a `choice` matrix."
            )
        if matrix is None:
            keep = self.reassignment if isinstance(self.reassignment, float) else 1 / classes
            matrix = keep_with_probability(keep, classes)
        return Labelling(reassignment=matrix, choice=choice or keep_with_probability(1, classes), edits=tuple(edits))

    @staticmethod
    def beside(file: Path, given: str) -> str:
        """Resolve a path relative to the task `file`. What is no path there is kept: it may be a name on a hub."""
        path = file.parent / Path(given).expanduser()
        return str(path.resolve()) if path.exists() else given

    def task(
        self, file: Path, modality: str, trials: Sequence[Trial], companions: dict[str, str | None], **fields: Any
    ) -> Task:
        """Make the task. `companions` are the sources that its models start from, with their paths.

        `fields` go to `Task`.
        """
        names = [trial.name for trial in trials]
        if len(set(names)) < len(names):
            raise BenchmarkError("seeds must differ, and so must manipulations' names. Name one and list its `edits`.")
        paths = {self.source.name: self.source.path, **companions}
        return Task(
            name=self.name or file.stem,
            version=self.version,
            description=f"From {file.name}",
            modality=modality,
            sources=(self.source.name,),
            companions=tuple(companions),
            paths={name: self.beside(file, path) for name, path in paths.items() if path},
            reading=self.source.model_dump(include={"header", "axes"}, exclude_none=True),
            trials=tuple(trials),
            samples=self.samples,
            own_data=True,
            **fields,
        )
