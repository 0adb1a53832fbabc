"""The folder in which a run is saved: a subfolder for each task, a file for each method."""

import gzip
import json
import tempfile
import time
import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Self, TypeVar

from pydantic import ValidationError

from .._base.errors import BenchmarkError
from .._base.files import digest, slug, write_atomically
from .cache import Store
from .entries import Entry
from .records import Case, Certificates, Example, ExampleMaps, Gallery, Result, TaskInfo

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
    _read: dict[object, Result] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def create(cls, out: Path | None, store: Store) -> Self:
        """Made before the work starts, so that a bad --out costs nothing."""
        parent = out.expanduser().absolute() if out else store.home / "runs"
        parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=parent).close()
        path = parent if out else Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
        return cls(path)

    def remember(self, store: Store) -> None:
        store.write(LATEST, LatestRun(path=str(self.path)))

    @classmethod
    def latest(cls, store: Store) -> Self:
        if (latest := store.read(LatestRun, LATEST)) is None:
            raise BenchmarkError("There is no run yet. Run `benchmark evaluate`, or give a run's folder.")
        return cls(Path(latest.path))

    def require_room_for(self, task: TaskInfo, trials: Collection[str], samples: int) -> None:
        """Refuse a run that is a part of one which the folder holds, since it would take the larger one's place."""
        for held in self._scored(task.name):
            names, most = {trial.name for trial in held.trials}, _most_samples(held)
            if (
                not task.complete
                and set(trials) <= names
                and samples <= most
                and (set(trials), samples) != (names, most)
            ):
                raise BenchmarkError(
                    f"{self.path} holds a larger run of {task.name}, with {len(names)} trials of {most} samples. "
                    "Give this one another --out."
                )

    def save(
        self, result: Result, cases: Sequence[Case], maps: Mapping[str, bytes], examples: Sequence[Example] = ()
    ) -> None:
        """What no longer belongs beside this result is set aside, and nothing is lost."""
        file, held = self._file(result, ".json"), self._scored(result.task.name)
        own = next((each for each in held if each.method.label == result.method.label), None)
        if result.status != "ok" and own and own.method == result.method:
            write_record(self._file(result, f".{result.status}.json"), result)  # the same code has scores here
            return
        if result.status == "ok" and not all(_on_the_same_models(each, result) for each in held):
            self._set_aside(result.task.name, list(file.parent.iterdir()))
        elif file.exists() and own != result:
            self._set_aside(result.task.name, list(file.parent.glob(f"{file.stem}.*")))
        elif not file.exists():
            self._set_aside(result.task.name, [])  # a report does not show it yet
        for status in ("failed", "skipped"):
            self._file(result, f".{status}.json").unlink(missing_ok=True)
        write_record(file, result)
        ranked = sorted(cases, key=lambda case: case.sample.merit(result.task.headline), reverse=True)
        if ranked:
            chosen = (ranked[0], ranked[len(ranked) // 2], ranked[-1])
            write_record(self._file(result, ".gallery.json"), Gallery(cases=chosen))
        if examples:
            write_record(self._file(result, EXAMPLES), ExampleMaps(examples=tuple(examples)))
        for trial, content in maps.items():
            write_atomically(self._file(result, ".maps") / f"{slug(trial)}.safetensors", content)

    def save_certificates(self, certificates: Certificates) -> None:
        task, file = certificates.task.name, self.path / slug(certificates.task.name) / _CERTIFICATES
        weights = {trial.name: trial.weights for trial in certificates.trials}
        if any(
            weights.get(trial.name, trial.weights) != trial.weights
            for each in self._scored(task)
            for trial in each.trials
        ):
            self._set_aside(task, list(file.parent.iterdir()))
        elif not file.exists() or file.read_bytes() != certificates.model_dump_json().encode() + b"\n":
            self._set_aside(task, [file] if file.exists() else [])
        write_record(file, certificates)

    def results(self) -> list[Result]:
        return [read_record(Result, file) for folder in sorted(self.path.glob("*/")) for file in _result_files(folder)]

    def certificates(self) -> list[Certificates]:
        return [read_record(Certificates, file) for file in sorted(self.path.glob(f"*/{_CERTIFICATES}"))]

    def gallery(self, result: Result) -> Gallery | None:
        file = self._file(result, ".gallery.json")
        return read_record(Gallery, file) if file.exists() else None

    def saved_on(self) -> str:
        """The day on which its last result or certificate was written."""
        return time.strftime(
            "%Y-%m-%d", time.localtime(max(file.stat().st_mtime for file in self.path.glob("*/*.json")))
        )

    def _scored(self, task: str) -> list[Result]:
        """A damaged file holds no scores."""
        found = []
        for file in _result_files(self.path / slug(task)):
            stamp = file, file.stat().st_mtime_ns, file.stat().st_ino
            if stamp not in self._read:
                with suppress(BenchmarkError):
                    self._read[stamp] = read_record(Result, file)
            found += [self._read[stamp]] if stamp in self._read else []
        return [each for each in found if each.status == "ok"]

    def _set_aside(self, task: str, paths: Sequence[Path]) -> None:
        """Move these of a task's files under earlier/, and with them the report and the plots that showed them."""
        ours = [path for path in paths if path.name.endswith((".json", ".maps"))]
        drawn = [self.path / "report.html", *self.path.glob(f"figures/{slug(task)}-*.p[nd][gf]")]
        for path in filter(Path.exists, [*ours, *drawn]):
            target = self.earlier / path.relative_to(self.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)

    @cached_property
    def earlier(self) -> Path:
        """Where this run keeps what it replaces. It is laid out as a run's folder is."""
        return next(each for number in count(1) if not (each := self.path / "earlier" / f"run-{number}").exists())

    def _file(self, result: Result, ending: str) -> Path:
        return self.path / slug(result.task.name) / f"{slug(result.method.label)}{ending}"


def basis_of(result: Result) -> object:
    """Results belong in one table only if this is the same."""
    trials = [(each.name, len(each.scores.samples) if each.scores else 0) for each in result.trials]
    return result.task.version, result.source.digest, result.scoring_version, trials


def _on_the_same_models(first: Result, second: Result) -> bool:
    weights = [[trial.weights for trial in each.trials] for each in (first, second)]
    return basis_of(first) == basis_of(second) and weights[0] == weights[1]


def _most_samples(result: Result) -> int:
    return max(len(trial.scores.samples) for trial in result.trials if trial.scores)


def _result_files(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*.json")) if "." not in file.stem]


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


def require_comparable(results: Sequence[Result]) -> None:
    """Files that were copied together, or that an earlier release saved together, may not belong in one table."""
    scored = [result for result in results if result.status == "ok"]
    for other in scored:
        if basis_of(other) != basis_of(scored[0]):
            raise BenchmarkError(
                f"On {other.task.name}, {scored[0].method.label} and {other.method.label} were run with different "
                "data, versions, trials or samples. Evaluate them in one command, with a new --out."
            )
