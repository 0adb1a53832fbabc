"""The cache: entries named by what they depend on, and written atomically."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.files import atomic_file, write_atomically
from .entries import Entry, EntryType, decode, encode

SECTIONS = {
    "models": "trained weights and their certificates",
    "scores": "per-sample scores of each method on each model",
    "index": "digests of sources and of methods' code, and decoded public data",
    "runs": "saved results",
    "data": "fetched sources",
}
MADE = "files-made.jsonl"
_CHOOSE_A_HOME = "Set BENCHMARK_HOME to a folder that you can write to."


class Store:
    def __init__(self, home: Path | None = None) -> None:
        try:
            chosen = home or os.environ.get("BENCHMARK_HOME") or user_cache_path("attribution-benchmark")
            self.home = Path(chosen).expanduser().resolve()
        except RuntimeError as error:
            raise BenchmarkError(f"There is no home folder to keep the cache in. {_CHOOSE_A_HOME}") from error

    def require_writable(self) -> None:
        try:
            section_folders = [self.home / section for section in SECTIONS]
            existing = [folder for folder in section_folders if folder.exists()]
            for folder in (self.home, *existing):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise BenchmarkError(
                f"The cache in {self.home} cannot be written: {error.strerror}. {_CHOOSE_A_HOME}"
            ) from error

    def read(self, kind: type[EntryType], key: str) -> EntryType | None:
        """Return an entry, or None if it is missing or damaged: either way it is made again."""
        return _first_entry(kind, self._copies(self._path(kind, key)))

    def read_shipped(self, kind: type[EntryType], key: str) -> EntryType | None:
        files = _shipped_files(self._path(kind, key))
        return _first_entry(kind, _contents(files))

    def write(self, key: str, entry: Entry) -> None:
        # Waiting for the disk takes longer than making most entries again, and a damaged one is noticed.
        with atomic_file(self._path(type(entry), key), durable=entry.section == "models") as file:
            file.write(encode(entry))

    def remove(self, kind: type[Entry], key: str) -> None:
        self._path(kind, key).unlink(missing_ok=True)

    def written_at(self, kind: type[Entry], key: str) -> float:
        path = self._path(kind, key)
        return path.stat().st_mtime if path.exists() else 0

    def read_maps(self, digest: str) -> bytes | None:
        return self._read_whole(self.home / "scores" / f"{digest}.npz")

    def write_maps(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self._write(self.home / "scores" / f"{digest}.npz", content)
        return digest

    def read_weights(self, digest: str) -> bytes | None:
        return self._read_whole(self._weights_path(digest))

    def require_weights(self, digest: str) -> bytes:
        content = self.read_weights(digest)
        if content is None:
            raise BenchmarkError(f"{self._weights_path(digest)} was removed during the run. Run the command again.")
        return content

    def write_weights(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self._write(self._weights_path(digest), content)
        return digest

    def read_unfinished(self, key: str) -> bytes | None:
        """Return the state of a training that was cut short, unless it is damaged."""
        path = self._unfinished_path(key)
        stored = path.read_bytes() if path.exists() else b""
        checksum, content = stored[:32], stored[32:]
        return content if checksum == hashlib.sha256(content).digest() else None

    def write_unfinished(self, key: str, content: bytes) -> None:
        self._write(self._unfinished_path(key), hashlib.sha256(content).digest() + content)

    def drop_unfinished(self, key: str) -> None:
        self._unfinished_path(key).unlink(missing_ok=True)

    def lock(self, key: str) -> AbstractContextManager[object]:
        """Return the lock that is held while training, so that commands which share a cache also share the model."""
        (self.home / "models").mkdir(parents=True, exist_ok=True)
        file = self.home / "models" / f".{key}.lock"
        self.record_making([file])
        return FileLock(file)

    def download_folder(self, source: str) -> Path:
        return self.home / "data" / source

    def usage(self, section: str) -> tuple[int, int]:
        """Return the number of files and of bytes in a section."""
        files = [path for path in (self.home / section).rglob("*") if path.is_file() and path.suffix != ".lock"]
        return len(files), sum(path.stat().st_size for path in files)

    def record_making(self, files: Iterable[Path]) -> None:
        """Record that the cache made these files.

        Only what is recorded here, or is an entry with its checksum, is ever deleted by `cache clear`.
        """
        inside = [file.relative_to(self.home).as_posix() for file in files if file.is_relative_to(self.home)]
        self.home.mkdir(parents=True, exist_ok=True)
        with (self.home / MADE).open("a", encoding="ascii") as listing:
            listing.write("".join(f"{json.dumps(name)}\n" for name in inside))

    def _write(self, file: Path, content: bytes) -> None:
        write_atomically(file, content)
        self.record_making([file])

    def _read_whole(self, path: Path) -> bytes | None:
        """Return the content of a file that is named by its digest, unless it is damaged."""
        for content in self._copies(path):
            if hashlib.sha256(content).hexdigest() == path.stem:
                return content
        return None

    def _copies(self, path: Path) -> Iterator[bytes]:
        """Yield the content of each copy of a file: the cache's own, then any that a package ships."""
        return _contents([path, *_shipped_files(path)])

    def _path(self, kind: type[Entry], key: str) -> Path:
        return self.home / kind.section / f"{key}.json"

    def _unfinished_path(self, key: str) -> Path:
        return self.home / "models" / f"{key}.unfinished"

    def _weights_path(self, digest: str) -> Path:
        return self.home / "models" / f"{digest}.safetensors"


def _first_entry(kind: type[EntryType], copies: Iterable[bytes]) -> EntryType | None:
    """Decode the first of an entry's copies that is not damaged."""
    for content in copies:
        entry = decode(kind, content)
        if entry:
            return entry
    return None


def _shipped_files(path: Path) -> list[Path]:
    """Return where packages would keep their copies of one of the cache's files."""
    if path.parent.name != "models":
        return []
    folders = registry.entries("model_folder").values()
    return [folder.load() / path.name for folder in folders]


def _contents(files: Iterable[Path]) -> Iterator[bytes]:
    for file in files:
        with suppress(FileNotFoundError, NotADirectoryError):
            yield file.read_bytes()
