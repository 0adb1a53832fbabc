"""What the sources of tables and series share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Source, Spec, Survey

from ..reading.files import InputFile, input_files, survey_encodings

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Roles(Spec):
    """The columns that a task file says are not inputs."""

    label: str | None = None
    group: str | None = None
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class Arrays:
    values: NDArray[Any]
    """One input in each row, with nothing missing."""
    names: Sequence[str]
    """Those of the last axis."""
    labels: Sequence[str] | None = None
    groups: Sequence[str] | None = None
    notes: Sequence[str] = ()


class ArraySource(Source):
    @abstractmethod
    def arrays(self, path: Path, roles: Roles, encoding: str | None) -> Arrays: ...


class OneFile(ArraySource):
    """A user's single file, which may be zipped."""

    def file(self, path: Path, encoding: str | None) -> InputFile:
        if not path.is_file() or len(files := input_files(path, encoding)) > 1:
            raise BenchmarkError(f"{path} holds several files. Give the one to read.")
        return files[0]

    def files(self, path: Path) -> dict[str, Path]:
        return {path.name: self.file(path, None).path}

    def survey(self, path: Path, encoding: str | None) -> Survey:
        return survey_encodings([self.file(path, encoding)])
