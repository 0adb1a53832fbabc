"""Finding a task's source on this machine, and taking its digest."""

from collections.abc import Mapping
from pathlib import Path

from .._core import registry
from .._core.digests import digest, file_digest
from .._core.errors import BenchmarkError, unknown
from .._core.source import LocatedSource, Source, SourceInfo
from .._core.store import Fingerprints, Store
from .._core.task import Task


class Locator:
    def __init__(self, given: Mapping[str, str | Path], store: Store) -> None:
        self._given = {name: Path(path).expanduser().resolve() for name, path in given.items()}
        self._store = store
        self._located: dict[str, LocatedSource] = {}
        for name, path in self._given.items():
            if name not in registry.entries("source"):
                raise unknown("source", name, registry.entries("source"))
            if not path.exists():
                raise BenchmarkError(f"--data {name}: {path} does not exist.")

    def source_for(self, task: Task) -> LocatedSource:
        """A source given by path comes before a fetched one; then the task's order decides."""
        for name in sorted(task.sources, key=lambda name: name not in self._given):
            if name not in self._located and (path := self._path_of(name)):
                self._located[name] = self._open(name, path)
            if name in self._located:
                return self._located[name]
        name = task.sources[0]
        fetch = f"run `benchmark data fetch {name}`, or " if registry.load("source", name).download else ""
        raise BenchmarkError(
            f"Task {task.name} needs the source {' or '.join(task.sources)}: {fetch}pass --data {name}=PATH."
        )

    def unused(self) -> list[str]:
        """Sources given by path that no task has asked for."""
        return [name for name in self._given if name not in self._located]

    def _path_of(self, name: str) -> Path | None:
        fetched = self._store.download_folder(name)
        bundled = registry.load("source", name).bundled_path()
        return self._given.get(name) or bundled or (fetched if fetched.exists() else None)

    def _open(self, name: str, path: Path) -> LocatedSource:
        source: Source = registry.load("source", name)
        content = self._content_digest(digest(name, str(path)), source.files(path))
        info = SourceInfo(
            name=name, digest=content, description=source.describe(path), stand_in=source.stand_in
        )
        return LocatedSource(info=info, path=path)

    def _content_digest(self, key: str, files: Mapping[str, Path]) -> str:
        """Hash bytes, since decoders differ in the last bit. Files that are untouched are not read again."""
        stats = {name: path.stat() for name, path in files.items()}
        state = digest({name: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()})
        known = self._store.read(Fingerprints, key)
        if known is None or known.state != state:
            content = digest({name: file_digest(path) for name, path in files.items()})
            known = Fingerprints(state=state, content=content)
            self._store.write(key, known)
        return known.content
