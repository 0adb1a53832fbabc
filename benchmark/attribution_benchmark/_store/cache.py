"""The cache: entries named by what they depend on, and written atomically."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from platformdirs import user_cache_path
from pydantic import Field, ValidationError

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.files import write_atomically
from .._base.spec import Spec
from .._contracts.illustration import Illustration
from .._contracts.truth import Certificate
from .records import Case, Example, TrialScores

SECTIONS = {
    "models": "trained weights and their certificates",
    "scores": "per-sample scores of each method on each model",
    "index": "digests of sources and of methods' code",
    "runs": "saved results",
    "data": "fetched sources",
}
_CHOOSE_A_HOME = "Set BENCHMARK_HOME to a folder that you can write to."
_OUR_NAMES = re.compile(r"\.?[0-9a-f]{32,64}(\.\w+)?|\d{8}-\d{6}-\w+|\.partial-\w+")

Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Entry(Spec):
    section: ClassVar[str]
    format_version: Literal[1] = 1


class Fingerprints(Entry):
    section = "index"
    state: str
    content: str


class TrainedModel(Entry):
    section = "models"
    spec: dict[str, Any]
    source: str
    weights: Digest
    checkpoints: dict[str, Digest]
    seconds: float
    device: str

    def weights_at(self, checkpoint: float | None) -> str:
        """A checkpoint that training never reached is the final model."""
        return self.checkpoints.get(str(checkpoint), self.weights)

    def all_weights(self) -> set[str]:
        return {self.weights, *self.checkpoints.values()}


class Certification(Entry):
    """A certificate, with the held-out labels and predictions that decide which inputs are explained."""

    section = "models"
    weights: str
    certificate: Certificate
    labels: tuple[int, ...]
    predictions: tuple[int, ...]
    confirmed: tuple[int, ...] | None = None
    """If the recipe says which inputs may be explained, those. The labels and predictions are then empty."""
    portrait: Illustration | None = None
    shipped: bool = False
    """Whether it came with a reference model, and was only spot-checked here."""


class ShippedCertification(Entry):
    """What is shipped with a reference model, for one of its trials."""

    section = "models"
    certification: Certification
    labels: tuple[int, ...]
    logits: tuple[tuple[float, ...], ...]
    """Of the first held-out inputs, for the spot check."""


class Scored(Entry):
    section = "scores"
    scores: TrialScores
    cases: tuple[Case, ...]
    example: Example | None = None
    files: dict[str, str] = Field(default_factory=dict)
    """Users' files that were found only as the method ran, with their digests."""
    libraries: dict[str, str | None] = Field(default_factory=dict)
    """Every library that was loaded, with its version."""
    maps: Digest | None = None
    """Names the file of its maps, if they were kept."""


_Entry = TypeVar("_Entry", bound=Entry)


class Cache:
    def __init__(self, home: Path | None = None) -> None:
        try:
            chosen = home or os.environ.get("BENCHMARK_HOME") or user_cache_path("attribution-benchmark")
            self.home = Path(chosen).expanduser().resolve()
        except RuntimeError as error:
            raise BenchmarkError(f"There is no home folder to keep the cache in. {_CHOOSE_A_HOME}") from error

    def require_writable(self) -> None:
        try:
            for folder in (self.home, *filter(Path.exists, (self.home / section for section in SECTIONS))):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise BenchmarkError(
                f"The cache in {self.home} cannot be written: {error.strerror}. {_CHOOSE_A_HOME}"
            ) from error

    def read(self, kind: type[_Entry], key: str) -> _Entry | None:
        """None for an entry that is missing or damaged: either way it is made again."""
        found = (decode(kind, content) for content in self._copies(self._path(kind, key)))
        return next(filter(None, found), None)

    def write(self, key: str, entry: Entry) -> None:
        write_atomically(self._path(type(entry), key), encode(entry))

    def written_at(self, kind: type[Entry], key: str) -> float:
        path = self._path(kind, key)
        return path.stat().st_mtime if path.exists() else 0

    def read_maps(self, digest: str) -> bytes | None:
        return self._read_whole(self.home / "scores" / f"{digest}.npz")

    def write_maps(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        write_atomically(self.home / "scores" / f"{digest}.npz", content)
        return digest

    def read_weights(self, digest: str) -> bytes | None:
        return self._read_whole(self._weights_path(digest))

    def require_weights(self, digest: str) -> bytes:
        if (content := self.read_weights(digest)) is None:
            raise BenchmarkError(f"{self._weights_path(digest)} was removed during the run. Run the command again.")
        return content

    def write_weights(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        write_atomically(self._weights_path(digest), content)
        return digest

    def read_unfinished(self, key: str) -> bytes | None:
        """The state of a training that was cut short, unless it is damaged."""
        path = self._unfinished_path(key)
        stored = path.read_bytes() if path.exists() else b""
        return stored[32:] if stored[:32] == hashlib.sha256(stored[32:]).digest() else None

    def write_unfinished(self, key: str, content: bytes) -> None:
        write_atomically(self._unfinished_path(key), hashlib.sha256(content).digest() + content)

    def drop_unfinished(self, key: str) -> None:
        self._unfinished_path(key).unlink(missing_ok=True)

    def lock(self, key: str) -> AbstractContextManager[object]:
        """Held while training, so that commands which share a cache also share the model."""
        from filelock import FileLock

        (self.home / "models").mkdir(parents=True, exist_ok=True)
        return FileLock(self.home / "models" / f".{key}.lock")

    def download_folder(self, source: str) -> Path:
        return self.home / "data" / source

    def usage(self, section: str) -> tuple[int, int]:
        """The number of files and of bytes."""
        files = [path for path in (self.home / section).rglob("*") if path.is_file() and path.suffix != ".lock"]
        return len(files), sum(path.stat().st_size for path in files)

    def clear(self, section: str) -> tuple[int, int]:
        """Delete only what has our names: BENCHMARK_HOME may be a folder that had its own models/ or data/."""
        before = self.usage(section)
        for path in list((self.home / section).glob("*")):
            fetched = section == "data" and path.name in registry.entries("source")
            if fetched or _OUR_NAMES.fullmatch(path.name):
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        after = self.usage(section)
        return before[0] - after[0], before[1] - after[1]

    def _read_whole(self, path: Path) -> bytes | None:
        """The content of a file that is named by its digest, unless it is damaged."""
        return next(
            (content for content in self._copies(path) if hashlib.sha256(content).hexdigest() == path.stem), None
        )

    def _copies(self, path: Path) -> Iterator[bytes]:
        """The cache's own, then any in a folder of reference models that a package ships."""
        shipped = registry.entries("model_folder").values() if path.parent.name == "models" else ()
        for candidate in chain([path], (entry.load() / path.name for entry in shipped)):
            with suppress(FileNotFoundError, NotADirectoryError):
                yield candidate.read_bytes()

    def _path(self, kind: type[Entry], key: str) -> Path:
        return self.home / kind.section / f"{key}.json"

    def _unfinished_path(self, key: str) -> Path:
        return self.home / "models" / f"{key}.unfinished"

    def _weights_path(self, digest: str) -> Path:
        return self.home / "models" / f"{digest}.safetensors"


def encode(entry: Entry) -> bytes:
    content = entry.model_dump_json().encode()
    return b'%b, "entry": %b}' % (_checksum(content), content)


def decode(kind: type[_Entry], stored: bytes) -> _Entry | None:
    checksum, _, content = stored.removesuffix(b"}").partition(b', "entry": ')
    try:
        return kind.model_validate_json(content) if checksum == _checksum(content) else None
    except ValidationError:
        return None


def _checksum(content: bytes) -> bytes:
    """The head of an entry's file. It covers the entry's exact bytes, so that one flipped digit is noticed."""
    return json.dumps({"sha256": hashlib.sha256(content).hexdigest()}).encode().removesuffix(b"}")
