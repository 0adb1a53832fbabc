"""The folder in which a run is saved: a subfolder for each task, a file for each method."""

import gzip
import json
import tempfile
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from pydantic import ValidationError

from .._base.errors import BenchmarkError
from .._base.files import digest, slug, write_atomically
from .cache import Cache
from .entries import Entry
from .records import Case, Certificates, Example, ExampleMaps, Gallery, Result

_Record = TypeVar("_Record", Result, Gallery, Certificates, ExampleMaps)
EXAMPLES = ".examples.json"
MAX_UNPACKED_BYTES = 64 * 2**20
_CERTIFICATES = "trials.certificates.json"
LATEST = digest("latest run")


class LatestRun(Entry):
    section = "index"
    path: str


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, out: Path | None, store: Cache) -> Self:
        """Made before the work starts, so that a bad --out costs nothing."""
        parent = out.expanduser().absolute() if out else store.home / "runs"
        parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=parent).close()
        path = parent if out else Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
        return cls(path)

    def remember(self, store: Cache) -> None:
        store.write(LATEST, LatestRun(path=str(self.path)))

    @classmethod
    def latest(cls, store: Cache) -> Self:
        if (latest := store.read(LatestRun, LATEST)) is None:
            raise BenchmarkError("There is no run yet. Run `benchmark evaluate`, or give a run's folder.")
        return cls(Path(latest.path))

    def save(
        self, result: Result, cases: Sequence[Case], maps: Mapping[str, bytes], examples: Sequence[Example] = ()
    ) -> None:
        if result.status != "ok" and self._holds_scores(self._file(result, ".json")):
            write_record(self._file(result, f".{result.status}.json"), result)  # a failure replaces no scores
            return
        write_record(self._file(result, ".json"), result)
        ranked = sorted(cases, key=lambda case: case.sample.merit(result.task.headline), reverse=True)
        if ranked:
            chosen = (ranked[0], ranked[len(ranked) // 2], ranked[-1])
            write_record(self._file(result, ".gallery.json"), Gallery(cases=chosen))
        if examples:
            write_record(self._file(result, EXAMPLES), ExampleMaps(examples=tuple(examples)))
        else:  # an earlier run's would be submitted with these scores
            self._file(result, EXAMPLES).unlink(missing_ok=True)
        for trial, content in maps.items():
            write_atomically(self._file(result, ".maps") / f"{slug(trial)}.safetensors", content)

    def save_certificates(self, certificates: Certificates) -> None:
        write_record(self.path / slug(certificates.task.name) / _CERTIFICATES, certificates)

    def results(self) -> list[Result]:
        return [read_record(Result, file) for file in sorted(self.path.glob("*/*.json")) if "." not in file.stem]

    def certificates(self) -> list[Certificates]:
        return [read_record(Certificates, file) for file in sorted(self.path.glob(f"*/{_CERTIFICATES}"))]

    def gallery(self, result: Result) -> Gallery | None:
        file = self._file(result, ".gallery.json")
        return read_record(Gallery, file) if file.exists() else None

    def _file(self, result: Result, ending: str) -> Path:
        return self.path / slug(result.task.name) / f"{slug(result.method.label)}{ending}"

    @staticmethod
    def _holds_scores(file: Path) -> bool:
        try:
            return file.exists() and read_record(Result, file).status == "ok"
        except BenchmarkError:
            return False


def read_record(kind: type[_Record], file: Path) -> _Record:
    name, version = kind.model_fields["format"].default, kind.model_fields["format_version"].default
    try:
        text = _content_of(file).decode("utf-8-sig")
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BenchmarkError(f"{file} is not JSON in UTF-8: {error}") from error
    if not isinstance(content, dict) or content.get("format") != name:
        raise BenchmarkError(f"{file} is not a {name} file.")
    if not isinstance(found := content.get("format_version"), int) or found < 1:
        raise BenchmarkError(f"{file} is damaged: format_version must be a whole number from 1, not {found!r}.")
    if found > version:
        raise BenchmarkError(
            f"{file} has format version {found}, and this release reads {version}. Upgrade attribution-benchmark."
        )
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise BenchmarkError(f"{file} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error


def _content_of(file: Path) -> bytes:
    if file.suffix != ".gz":
        return file.read_bytes()
    try:
        with gzip.open(file) as stream:
            content = stream.read(MAX_UNPACKED_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BenchmarkError(f"{file} is a damaged gzip file: {error}") from error
    if len(content) > MAX_UNPACKED_BYTES:
        raise BenchmarkError(f"{file} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB.")
    return content


def write_record(file: Path, record: Result | Gallery | Certificates | ExampleMaps) -> None:
    content = record.model_dump_json().encode() + b"\n"
    write_atomically(file, gzip.compress(content, mtime=0) if file.suffix == ".gz" else content)
