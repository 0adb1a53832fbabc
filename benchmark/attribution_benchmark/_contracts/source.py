"""Natural data, before any modification."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import Field, JsonValue

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.spec import Spec


@dataclass(frozen=True, kw_only=True)
class Download:
    """Where `benchmark data fetch` gets a source, as a tar archive or a single file. It shows the `terms` first."""

    urls: tuple[str, ...]
    terms: str
    sha256: str | None = None
    folder: PurePosixPath | None = None
    """The one folder to unpack, at whatever depth the archive holds it. None for a single file."""
    files: tuple[str, ...] = ()
    """For a source of several files, their names. Each of `urls` is then a folder that holds them all."""


class Survey(Spec):
    """What a source finds out about its files before any trial reads them."""

    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """How they will be read, where that is not the usual way. Models are trained again if this changes."""
    remarks: tuple[str, ...] = ()
    """Short phrases that follow the source's description in tables, such as "read as UTF-8"."""
    notes: tuple[str, ...] = ()
    """Sentences that each run prints, such as what was left out."""


class Source(ABC):
    """Natural data, before any modification. A package registers an instance under `attribution_benchmark.sources`.

    The docstring's first line is what `benchmark list` prints.
    """

    modality: str | None = None
    """Which modality reads the task files that name it."""
    built_in: bool = False
    """Whether it comes with its package, so that there is nothing to download."""
    stand_in: bool = False
    """Whether it only imitates real data. Results then say so."""
    download: Download | None = None
    terms: str | None = None
    """Whose data these are, and how they may be used. A dataset that is built from them states this."""
    options: tuple[str, ...] = ()
    """Which of the user's options `header` and `axes` it takes. `survey` gets each as a keyword, if it was given."""
    standard: "Source | None" = None
    """Reads the part of these data on which shared boards are defined, for tasks that ask for `standard_data`.

    Its `files` or its `survey` must raise BenchmarkError, with the reason, unless a path holds a copy of that part.
    Its `describe` names the part, and stands for its content: all copies share their models and their boards."""

    def resolve(self, given: str, downloads: Path) -> Path:
        """Turn what the user typed into a path here. A source that takes a hub's names fetches them now."""
        path = Path(given).expanduser().resolve()
        if not path.exists():
            raise BenchmarkError(f"{path} does not exist.")
        return path

    def save(self, given: Any, folder: Path) -> Path:
        """Write data that were given as a Python object into an empty folder, and give the path to read them from."""
        raise BenchmarkError(f"this source takes a path, and not a {type(given).__name__}.")

    def bundled_path(self) -> Path | None:
        """Say where the data are, if the user need not."""
        return None

    @abstractmethod
    def files(self, path: Path) -> dict[str, Path]:
        """List every file that the content depends on, under names that are the same on any machine.

        Raises BenchmarkError if `path` does not hold this source.
        """

    def survey(self, path: Path, encoding: str | None) -> Survey:
        """Look at the files as a whole. `encoding` is the user's `--encoding`. The answer is cached."""
        return Survey()

    def revision(self, path: Path) -> str | None:
        """Say which commit of a hub's repository is at `path`, if it came from one. Results record it."""
        return None

    def check(self, path: Path) -> None:
        """Raise BenchmarkError unless a download is whole."""
        self.files(path)

    @abstractmethod
    def describe(self, path: Path) -> str:
        """Say what is at `path`, for the head of a table. A subset must be called one."""


class SourceInfo(Spec):
    """What a result says of its source."""

    name: str
    digest: str
    description: str
    stand_in: bool
    revisions: dict[str, str] = Field(default_factory=dict)
    """The commit of each of its parts that came from a hub, by the name of that source."""


class LocatedSource(Spec):
    """A source that was found on this machine."""

    info: SourceInfo
    path: Path
    content: str
    """The digest of the files at `path`."""
    survey: Survey = Survey()
    standard: bool = False
    """Whether `path` was found to hold a copy of the source's standard data, and is read as that."""
    companions: tuple["LocatedSource", ...] = ()
    """What the models start from, such as word vectors. `info` covers them too."""

    def __hash__(self) -> int:
        return hash((self.info.digest, self.path))  # the default fails on a dict

    @property
    def reader(self) -> Any:
        """The registered `Source`, which knows how to read what is at `path`."""
        source = registry.load("source", self.info.name)
        return source.standard if self.standard else source

    @property
    def is_public(self) -> bool:
        """Whether these are demo data or standard data, and not a user's own."""
        return self.standard or self.reader.built_in

    def companion(self, name: str) -> "LocatedSource":
        """Give the companion of this name."""
        return next(companion for companion in self.companions if companion.info.name == name)
