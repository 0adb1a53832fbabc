"""The folder in which a run is saved: a subfolder for each task, a file for each method."""

import gzip
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError
from pydantic_core import to_json

from .._base.errors import BenchmarkError
from .._base.files import digest, slug, write_atomically
from .cache import Store
from .entries import Entry
from .record_files import MAX_SAMPLES, MAX_TRIALS, files_in, read_json
from .records import Certificates, Example, ExampleMaps, Gallery, Result, TaskInfo

_Record = TypeVar("_Record", Result, Gallery, Certificates, ExampleMaps)
EXAMPLES = ".examples.json"
_LOCK = ".benchmark.lock"
_CERTIFICATES = "trials.certificates.json"
_BESIDE_RESULTS = (".gallery.json", ".failed.json", ".skipped.json", ".maps", EXAMPLES, _CERTIFICATES)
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
        """Make the run's folder. This is done before the work starts, so that a bad --out costs nothing."""
        parent = out.expanduser().absolute() if out else store.home / "runs"
        parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=parent).close()  # raises if the folder cannot be written
        if out:
            return cls(parent)
        timestamp = time.strftime("%Y%m%d-%H%M%S-")
        return cls(Path(tempfile.mkdtemp(prefix=timestamp, dir=parent)))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of the folder. The system frees the lock if this process is killed."""
        try:
            held = FileLock(self.path / _LOCK).acquire(timeout=0)
        except Timeout:
            raise BenchmarkError(
                f"Another run is writing to {self.path}. Wait until it ends, or give this one another --out."
            ) from None
        with held:
            yield

    def remember(self, store: Store) -> None:
        store.write(LATEST, LatestRun(path=str(self.path)))

    @classmethod
    def latest(cls, store: Store) -> Self:
        latest = store.read(LatestRun, LATEST)
        if latest is None:
            raise BenchmarkError("There is no run yet. Run `benchmark evaluate`, or give a run's folder.")
        return cls(Path(latest.path))

    def require_room_for(self, task: TaskInfo, trials: Collection[str], samples: int) -> None:
        """Refuse a run whose results could not be read again, or would take the place of a larger run's."""
        if len(trials) > MAX_TRIALS or len(trials) * samples > MAX_SAMPLES:
            raise BenchmarkError(
                f"{task.name} would have {len(trials):,} trials of {samples:,} samples. "
                f"A result holds at most {MAX_TRIALS:,} trials, and {MAX_SAMPLES:,} samples in all."
            )
        for held in self._scored(task.name):
            names = {trial.name for trial in held.trials}
            most = _most_samples(held)
            is_contained = set(trials) <= names and samples <= most
            is_same_size = set(trials) == names and samples == most
            if not task.complete and is_contained and not is_same_size:
                raise BenchmarkError(
                    f"{self.path} holds a larger run of {task.name}, with {len(names)} trials of {most} samples. "
                    "Give this one another --out."
                )

    def save(
        self, result: Result, gallery: Gallery | None, maps: Mapping[str, bytes], examples: Sequence[Example] = ()
    ) -> None:
        """Write a result with its gallery, examples and maps.

        What no longer belongs beside this result is set aside, and nothing is lost.
        """
        file = self._file(result, ".json")
        held = self._scored(result.task.name)
        previous = _with_label(held, result.method.label)
        if result.status != "ok" and previous and previous.method == result.method:
            write_record(self._file(result, f".{result.status}.json"), result)  # the same code has scores here
            return
        if result.status == "ok" and not all(_on_the_same_models(other, result) for other in held):
            self._set_aside(result.task.name, [file, *self._files_of(result.task.name)])
        elif file.exists() and previous != result:
            beside = [self._file(result, ending) for ending in _BESIDE_RESULTS]
            self._set_aside(result.task.name, [file, *beside])
        elif not file.exists():
            self._set_aside(result.task.name, [])  # a report does not show it yet
        for status in ("failed", "skipped"):
            self._file(result, f".{status}.json").unlink(missing_ok=True)
        write_record(file, result)
        if gallery:
            write_record(self._file(result, ".gallery.json"), gallery)
        if examples:
            write_record(self._file(result, EXAMPLES), ExampleMaps(examples=tuple(examples)))
        for trial, content in maps.items():
            write_atomically(self._file(result, ".maps") / f"{slug(trial)}.safetensors", content)

    def save_certificates(self, certificates: Certificates) -> None:
        task = certificates.task.name
        file = self.path / slug(task) / _CERTIFICATES
        weights = {trial.name: trial.weights for trial in certificates.trials}
        if any(_has_other_weights(result, weights) for result in self._scored(task)):
            self._set_aside(task, self._files_of(task))
        elif not file.exists():
            self._set_aside(task, [])  # a report does not show them yet
        elif file.read_bytes() != certificates.model_dump_json().encode() + b"\n":
            self._set_aside(task, [file])
        write_record(file, certificates)

    def results(self) -> list[Result]:
        results = []
        for folder in sorted(self.path.glob("*/")):
            for file in files_in(folder):
                results.append(read_record(Result, file))
        return results

    def certificates(self) -> list[Certificates]:
        return [read_record(Certificates, file) for file in sorted(self.path.glob(f"*/{_CERTIFICATES}"))]

    def gallery(self, result: Result) -> Gallery | None:
        file = self._file(result, ".gallery.json")
        return read_record(Gallery, file) if file.exists() else None

    def saved_on(self) -> str:
        """Return the day on which its last result or certificate was written."""
        files = list(self.path.glob(f"*/{_CERTIFICATES}"))
        for folder in self.path.glob("*/"):
            files += files_in(folder)
        last_written = max(file.stat().st_mtime for file in files)
        return time.strftime("%Y-%m-%d", time.localtime(last_written))

    def _scored(self, task: str) -> list[Result]:
        """Return the task's saved results that have scores. A damaged file holds no scores."""
        results = []
        for file in files_in(self.path / slug(task)):
            stamp = file, file.stat().st_mtime_ns, file.stat().st_ino
            if stamp not in self._read:
                with suppress(BenchmarkError):
                    self._read[stamp] = read_record(Result, file)
            if stamp in self._read:
                results.append(self._read[stamp])
        return [result for result in results if result.status == "ok"]

    def _files_of(self, task: str) -> list[Path]:
        """Return all that runs have saved for a task, and none of the user's own files."""
        folder = self.path / slug(task)
        return [*files_in(folder), *(path for path in folder.glob("*") if path.name.endswith(_BESIDE_RESULTS))]

    def _set_aside(self, task: str, paths: Sequence[Path]) -> None:
        """Move these of a task's files under earlier/, and with them the report and the plots that showed them."""
        drawn = [self.path / "report.html", *self.path.glob(f"figures/{slug(task)}-*.p[nd][gf]")]
        for path in [*paths, *drawn]:
            if not path.exists():
                continue
            target = self.earlier / path.relative_to(self.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)

    @cached_property
    def earlier(self) -> Path:
        """Where this run keeps what it replaces. It is laid out as a run's folder is."""
        parent = self.path / "earlier"
        number = 1
        while (parent / f"run-{number}").exists():
            number += 1
        return parent / f"run-{number}"

    def _file(self, result: Result, ending: str) -> Path:
        return self.path / slug(result.task.name) / f"{slug(result.method.label)}{ending}"


def basis_of(result: Result) -> object:
    """Return what a result was scored on. Results belong in one table only if this is the same."""
    trials = []
    for trial in result.trials:
        samples = len(trial.scores.samples) if trial.scores else 0
        trials.append((trial.name, samples))
    return result.task.version, result.source.digest, result.scoring_version, trials


def _on_the_same_models(first: Result, second: Result) -> bool:
    first_weights = [trial.weights for trial in first.trials]
    second_weights = [trial.weights for trial in second.trials]
    return basis_of(first) == basis_of(second) and first_weights == second_weights


def _has_other_weights(result: Result, weights: Mapping[str, str]) -> bool:
    """Return whether a trial that `weights` names had different weights in this result."""
    return any(trial.name in weights and weights[trial.name] != trial.weights for trial in result.trials)


def _with_label(results: Sequence[Result], label: str) -> Result | None:
    for result in results:
        if result.method.label == label:
            return result
    return None


def _most_samples(result: Result) -> int:
    return max(len(trial.scores.samples) for trial in result.trials if trial.scores)


def read_record(kind: type[_Record], file: Path) -> _Record:
    name = kind.model_fields["format"].default
    version = kind.model_fields["format_version"].default
    content = read_json(file)
    if not isinstance(content, dict) or content.get("format") != name:
        raise BenchmarkError(f"{file} is not a {name} file.")
    stored_version = content.get("format_version")
    if not isinstance(stored_version, int) or stored_version < 1:
        raise BenchmarkError(
            f"{file} is damaged: format_version must be a whole number from 1, not {stored_version!r}."
        )
    if stored_version > version:
        raise BenchmarkError(
            f"{file} has format version {stored_version}, and this release reads {version}. "
            "Upgrade attribution-benchmark."
        )
    try:
        # Pictures are base64, which pydantic decodes only from JSON. A result has none, and is parsed just once.
        return kind.model_validate(content) if kind is Result else kind.model_validate_json(to_json(content))
    except ValidationError as error:
        first = error.errors()[0]
        location = ".".join(str(part) for part in first["loc"])
        raise BenchmarkError(f"{file} is damaged: {location}: {first['msg']}.") from error


def write_record(file: Path, record: Result | Gallery | Certificates | ExampleMaps) -> None:
    write_atomically(file, content_for(file, record))


def content_for(file: Path, record: Result | Gallery | Certificates | ExampleMaps) -> bytes:
    content = record.model_dump_json().encode() + b"\n"
    return gzip.compress(content, mtime=0) if file.suffix == ".gz" else content


def require_comparable(results: Sequence[Result]) -> None:
    """Raise BenchmarkError unless the results belong in one table.

    Files that were copied together, or that an earlier release saved together, may not.
    """
    scored = [result for result in results if result.status == "ok"]
    for other in scored:
        if basis_of(other) != basis_of(scored[0]):
            raise BenchmarkError(
                f"On {other.task.name}, {scored[0].method.label} and {other.method.label} were run with different "
                "data, versions, trials or samples. Evaluate them in one command, with a new --out."
            )
