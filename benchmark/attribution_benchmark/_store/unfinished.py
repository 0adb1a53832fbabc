"""What a run has done with users' code so far. Only `--resume` reads it, and it is deleted when the run ends."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base.errors import BenchmarkError
from .._base.files import digest
from .cache import Store
from .entries import Entry, Scored

_LATEST = digest("latest unfinished run")


class UnfinishedRun(Entry):
    section = "index"
    id: str
    path: str
    """The run's folder."""
    methods: dict[str, str | None]
    """The digest of each method's source, by its label."""
    working_folder: str
    options: dict[str, Any] | None
    """Those of the command, unless the run was started from Python or a method has a secret parameter."""

    def require_the_same(self, methods: Mapping[str, str | None]) -> None:
        if methods.keys() != self.methods.keys():
            raise BenchmarkError(
                f"The unfinished run in {self.path} is of {', '.join(self.methods)}, and not of {', '.join(methods)}. "
                "Leave out --resume to start a new run."
            )
        for label, code in methods.items():
            if code != self.methods[label]:
                raise BenchmarkError(
                    f"The source of {label} has changed since the run in {self.path} began, so it cannot be resumed. "
                    "Leave out --resume to start a new run."
                )


def find_unfinished(store: Store, path: Path | None) -> UnfinishedRun | None:
    """Return the unfinished run in a folder, or else the latest."""
    if path is None:
        latest = store.read(UnfinishedRun, _LATEST)
        if latest is None:
            return None
        return find_unfinished(store, Path(latest.path))
    return store.read(UnfinishedRun, _key_of(path))


def require_unfinished(store: Store, path: Path | None) -> UnfinishedRun:
    run = find_unfinished(store, path)
    if run is None:
        where = f" in {path}" if path else ""
        raise BenchmarkError(
            f"There is no unfinished run of your own code{where}. Built-in methods resume when you repeat the command."
        )
    return run


def _key_of(path: Path) -> str:
    return digest("unfinished run", str(path.expanduser().resolve()))


@dataclass
class RunState:
    """Keeps scores in the cache under keys that no other run can form."""

    store: Store
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    _keys: set[str] = field(default_factory=set)

    def own_key(self, key: str) -> str:
        run_key = digest(self.id, key)
        self._keys.add(run_key)
        return run_key

    def begin(self, path: Path, methods: Mapping[str, str | None], options: Mapping[str, Any] | None) -> None:
        record = UnfinishedRun(
            id=self.id,
            path=str(path),
            methods=dict(methods),
            working_folder=str(Path.cwd()),
            options=None if options is None else dict(options),
        )
        self.store.write(_key_of(path), record)
        self.store.write(_LATEST, record)

    def finish(self, path: Path) -> None:
        self.store.remove(UnfinishedRun, _key_of(path))
        for key in self._keys:
            self.store.remove(Scored, key)
