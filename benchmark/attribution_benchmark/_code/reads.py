"""What users' code read as it ran, so that its results are kept only while all of that stays as it was."""

import os
import stat
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from .._base import registry
from .._base.files import digest, file_digest
from .._base.spec import Spec
from .dependencies import loaded_libraries

Kind = Literal["file", "folder", "variable"]
ALL_VARIABLES = "="
"""Stands for the list of the environment's names. No variable can be called this."""
WORKER_MARKER = "BENCHMARK_WORKER"
"""A variable that each worker has a value of its own for."""
_LARGE_BYTES = 2**20


class Reads(Spec):
    """Each thing that was read, with its state then. A path is kept as the code gave it, so it may be relative."""

    states: dict[Kind, dict[str, str]] = Field(default_factory=dict)
    libraries: dict[str, str | None] = Field(default_factory=dict)
    doubt: str | None = None
    """Why the code may have read more. It completes a sentence that starts with "it"."""

    def are_current(self) -> bool:
        same_libraries = all(registry.installed_version(name) == found for name, found in self.libraries.items())
        return self.doubt is None and same_libraries and self.are_unchanged()

    def are_unchanged(self) -> bool:
        """Whether all that is known to have been read is as it was."""
        return all(state_of(kind, name) == then for kind, names in self.states.items() for name, then in names.items())

    def with_libraries(self) -> "Reads":
        """With the version of every library that this process has loaded."""
        return self.model_copy(update={"libraries": loaded_libraries()})

    def without(self, code: Mapping[str, str]) -> "Reads":
        """Less some source files that a key covers, and that a cluster's worker may have at other paths."""
        files = {name: state for name, state in self.states.get("file", {}).items() if code.get(name) != state}
        return self.model_copy(update={"states": self.states | {"file": files}})

    def paths(self) -> list[Path]:
        """The files that were read, and the folders that were listed."""
        files = [path for path in map(Path, self.states.get("file", ())) if not path.is_dir()]
        return [*files, *map(Path, self.states.get("folder", ()))]


def reads_with(states: Mapping[tuple[Kind, str], str], doubt: str | None = None) -> Reads:
    grouped: dict[Kind, dict[str, str]] = {}
    for (kind, name), state in sorted(states.items()):
        grouped.setdefault(kind, {})[name] = state
    return Reads(states=grouped, doubt=doubt)


def state_of(kind: Kind, name: str) -> str:
    """A digest, so that no secret is stored; or a word for what has no content."""
    if kind == "variable":
        return digest(sorted(os.environ.keys() - {WORKER_MARKER}) if name == ALL_VARIABLES else os.environ.get(name))
    try:
        found = Path(name).stat()
        if stat.S_ISDIR(found.st_mode):
            # A folder that was only passed through counts by where it lies, since a link to it may be moved.
            return digest(
                sorted(each.name for each in Path(name).iterdir()) if kind == "folder" else str(Path(name).resolve())
            )
        if not stat.S_ISREG(found.st_mode):
            return "special"
        if found.st_size < _LARGE_BYTES:
            return file_digest(Path(name))
        return _large_digest(Path(name).resolve(), found.st_size, found.st_ctime_ns, found.st_mtime_ns)
    except (OSError, ValueError):
        return "absent"


@lru_cache(maxsize=4096)
def _large_digest(file: Path, *stamps: int) -> str:
    return file_digest(file)
