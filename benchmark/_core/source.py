"""Natural data, before any modification."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .spec import Spec


@dataclass(frozen=True, kw_only=True)
class Download:
    """A tar archive that holds a source."""

    urls: tuple[str, ...]
    terms: str
    sha256: str | None = None
    folder: PurePosixPath
    """The one folder to unpack, at whatever depth the archive holds it."""


class Source(ABC):
    """Its docstring's first line is its description in `benchmark list`."""

    stand_in: bool = False
    download: Download | None = None

    def bundled_path(self) -> Path | None:
        """Where the data are, if they come with the installation."""
        return None

    @abstractmethod
    def files(self, path: Path) -> dict[str, Path]:
        """Every file that the content depends on, under names that are the same on any machine.

        Raises BenchmarkError if `path` does not hold this source.
        """

    @abstractmethod
    def describe(self, path: Path) -> str:
        """What is at `path`, for the head of a table. It must say so if that is a subset."""


class SourceInfo(Spec):
    """What a result says of its source."""

    name: str
    digest: str
    description: str
    stand_in: bool


class LocatedSource(Spec):
    info: SourceInfo
    path: Path
