"""Natural data, before any modification."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .errors import BenchmarkError
from .spec import Spec


@dataclass(frozen=True, kw_only=True)
class Download:
    """A source as a tar archive, or as a single file."""

    urls: tuple[str, ...]
    terms: str
    sha256: str | None = None
    folder: PurePosixPath | None = None
    """The one folder to unpack, at whatever depth the archive holds it. None for a single file."""


class Source(ABC):
    """Its docstring's first line is its description in `benchmark list`."""

    modality: str | None = None
    built_in: bool = False
    stand_in: bool = False
    download: Download | None = None

    def resolve(self, given: str, downloads: Path) -> Path:
        """What the user typed, as a path here. A source that takes a hub's names fetches them now."""
        path = Path(given).expanduser().resolve()
        if not path.exists():
            raise BenchmarkError(f"{path} does not exist.")
        return path

    def bundled_path(self) -> Path | None:
        """Where the data are, if the user need not say."""
        return None

    @abstractmethod
    def files(self, path: Path) -> dict[str, Path]:
        """Every file that the content depends on, under names that are the same on any machine.

        Raises BenchmarkError if `path` does not hold this source.
        """

    def check(self, path: Path) -> None:
        """Raise BenchmarkError unless a download is whole."""
        self.files(path)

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
    content: str
    """The digest of the files at `path`."""
    companions: tuple["LocatedSource", ...] = ()
    """What the models start from, such as word vectors. `info` covers them too."""

    def companion(self, name: str) -> "LocatedSource":
        return next(each for each in self.companions if each.info.name == name)
