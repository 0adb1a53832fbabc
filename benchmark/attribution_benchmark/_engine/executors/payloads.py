"""Getting a worker what a step needs, where it shares no file system with the client."""

import os
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..._base.errors import BenchmarkError
from ..._base.files import digest
from ..._contracts.source import LocatedSource
from ..._methods.reference import Reference
from ..._store.cache import Cache, TrainedModel
from ..._store.locate import content_digest
from ..steps import Score, Train

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Payload:
    """A step, with a plugin's files. Weights and sources are large, and go only to a worker that lacks them."""

    step: Train | Score
    trained: TrainedModel | None
    code: Files
    code_root: Path | None
    extras: Mapping[str, Files] = field(default_factory=dict)

    @property
    def source(self) -> LocatedSource:
        return self.step.prepared.source if isinstance(self.step, Score) else self.step.source

    @property
    def weights(self) -> set[str]:
        if isinstance(self.step, Score):
            return {self.step.prepared.weights}
        return self.trained.all_weights() if self.trained else set()


@dataclass(frozen=True)
class Lacking:
    digests: frozenset[str]


def pack(step: Train | Score, store: Cache) -> Payload:
    if isinstance(step, Train):
        trained = None if step.afresh else store.read(TrainedModel, step.key)
        whole = trained and all(map(store.read_weights, trained.all_weights()))
        return Payload(step, trained if whole else None, {}, None)
    if step.method.registered or not step.files:  # installed, and so the worker's own business
        return Payload(step, None, {}, None)
    root = Path(os.path.commonpath([_home_of(step.method), *(Path(file).parent for file in step.files)]))
    return Payload(
        step, None, {Path(file).relative_to(root).as_posix(): Path(file).read_bytes() for file in step.files}, root
    )


def with_extras(payload: Payload, lacking: Collection[str], store: Cache) -> Payload:
    extras: dict[str, Files] = {each: {"": store.require_weights(each)} for each in payload.weights if each in lacking}
    for source in (payload.source, *payload.source.companions):
        if source.content in lacking:
            files = source.reader.files(source.path)
            extras[source.content] = {name: file.read_bytes() for name, file in files.items()}
    return replace(payload, extras={**payload.extras, **extras})


def unpack(payload: Payload, store: Cache) -> Train | Score | Lacking:
    """On the worker: the same step, pointing at the worker's own copies."""
    for weights in payload.weights & payload.extras.keys():
        store.write_weights(payload.extras[weights][""])
    lacking = {weights for weights in payload.weights if not store.read_weights(weights)}
    sources = []
    for source in (payload.source, *payload.source.companions):
        if (path := _local_path(source, payload.extras.get(source.content), store)) is None:
            lacking.add(source.content)
        sources.append(source.model_copy(update={"path": path}))
    if lacking:
        return Lacking(frozenset(lacking))
    here, step = sources[0].model_copy(update={"companions": tuple(sources[1:])}), payload.step
    step = (
        replace(step, source=here)
        if isinstance(step, Train)
        else replace(step, prepared=replace(step.prepared, source=here))
    )
    if isinstance(step, Train) and payload.trained:
        store.write(step.key, payload.trained)
    if isinstance(step, Score) and payload.code_root:
        name = digest({name: content.hex() for name, content in payload.code.items()})
        step = replace(step, method=_moved(step.method, payload.code_root, _written(store, name, payload.code)))
    return step


def _home_of(method: Reference) -> Path:
    return method.file.parent if method.file else method.folder


def _moved(method: Reference, root: Path, folder: Path) -> Reference:
    def move(path: Path) -> Path:
        return folder / path.relative_to(root) if path.is_relative_to(root) else path

    return replace(method, file=method.file and move(method.file), folder=move(method.folder))


def _local_path(source: LocatedSource, sent: Files | None, store: Cache) -> Path | None:
    folder = store.home / "data" / source.content
    if sent is not None:
        _written(store, source.content, sent)
    kind = source.reader
    built_in = kind.bundled_path() if kind.built_in else None
    for path in filter(None, (source.path, built_in, folder / source.path.name, folder)):
        with suppress(BenchmarkError):
            if path.exists() and content_digest(kind, path, store) == source.content:
                return path
    if sent is not None:
        raise BenchmarkError(
            f"A worker's copy of {source.info.name} differs from the client's. Install the same versions."
        )
    return None


def _written(store: Cache, name: str, files: Files) -> Path:
    folder = store.home / "data" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
            for relative, content in files.items():
                (file := Path(scratch, name, relative)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            with suppress(OSError):  # another worker was quicker
                Path(scratch, name).rename(folder)
    return folder
