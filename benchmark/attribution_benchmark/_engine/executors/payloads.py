"""Getting a worker what a step needs, where it shares no file system with the client."""

import os
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..._base.errors import BenchmarkError
from ..._base.files import digest, file_digest
from ..._contracts.source import LocatedSource
from ..._methods.reference import Reference
from ..._store.cache import Store
from ..._store.locate import content_digest
from ..certify.steps import Establish
from ..score.steps import ScoreTrial
from ..train.steps import Train

Files = Mapping[str, bytes]


Portable = Train | Establish | ScoreTrial


@dataclass(frozen=True)
class Payload:
    """A step, with a plugin's files. Weights and sources are large, and go only to a worker that lacks them."""

    step: Portable
    code: Files = field(default_factory=dict)
    code_root: Path | None = None
    extras: Mapping[str, Files] = field(default_factory=dict)


@dataclass(frozen=True)
class Lacking:
    digests: frozenset[str]


def pack(step: Portable) -> Payload:
    if not isinstance(step, ScoreTrial) or step.method.registered or not step.description.files:
        return Payload(step)  # what is installed is the worker's own business
    files = [Path(name) for name in step.description.files]
    folders = [file.parent for file in files]
    root = Path(os.path.commonpath([_home_of(step.method), *folders]))
    code = {file.relative_to(root).as_posix(): file.read_bytes() for file in files}
    return Payload(step, code, root)


def with_extras(payload: Payload, lacking: Collection[str], store: Store) -> Payload:
    extras: dict[str, Files] = {}
    for weights in payload.step.stored_weights:
        if weights in lacking:
            extras[weights] = {"": store.require_weights(weights)}
    for source in (payload.step.source, *payload.step.source.companions):
        if source.content in lacking:
            files = source.reader.files(source.path)
            extras[source.content] = {name: file.read_bytes() for name, file in files.items()}
    return replace(payload, extras={**payload.extras, **extras})


def unpack(payload: Payload, store: Store) -> Portable | Lacking:
    """On the worker, return the same step pointing at the worker's own copies, or else what the worker lacks."""
    for weights in payload.step.stored_weights & payload.extras.keys():
        store.write_weights(payload.extras[weights][""])
    lacking = {weights for weights in payload.step.stored_weights if not store.read_weights(weights)}
    sources = []
    for source in (payload.step.source, *payload.step.source.companions):
        path = _local_path(source, payload.extras.get(source.content), store)
        if path is None:
            lacking.add(source.content)
        sources.append(source.model_copy(update={"path": path}))
    if lacking:
        return Lacking(frozenset(lacking))
    local_source = sources[0].model_copy(update={"companions": tuple(sources[1:])})
    step = payload.step
    if not isinstance(step, ScoreTrial):
        return replace(step, source=local_source)
    step = replace(step, prepared=replace(step.prepared, source=local_source))
    # Code that lies here already stays among the files that it may read.
    if payload.code_root and not _lie_here(step.description.files):
        name = digest({name: content.hex() for name, content in payload.code.items()})
        step = _moved(step, payload.code_root, _written(store, name, payload.code))
    return step


def _lie_here(files: Mapping[str, str]) -> bool:
    return all(Path(name).is_file() and file_digest(Path(name)) == content for name, content in files.items())


def _home_of(method: Reference) -> Path:
    return method.file.parent if method.file else method.folder


def _moved(step: ScoreTrial, root: Path, folder: Path) -> ScoreTrial:
    def move(path: Path) -> Path:
        return folder / path.relative_to(root) if path.is_relative_to(root) else path

    moved_file = move(step.method.file) if step.method.file else None
    method = replace(step.method, file=moved_file, folder=move(step.method.folder))
    files = {str(move(Path(file))): content for file, content in step.description.files.items()}
    return replace(step, method=method, description=step.description.model_copy(update={"files": files}))


def _local_path(source: LocatedSource, sent: Files | None, store: Store) -> Path | None:
    folder = store.home / "data" / source.content
    if sent is not None:
        _written(store, source.content, sent)
    kind = source.reader
    built_in = kind.bundled_path() if kind.built_in else None
    for path in (source.path, built_in, folder / source.path.name, folder):
        if path is None:
            continue
        with suppress(BenchmarkError):
            if path.exists() and content_digest(kind, path, store) == source.content:
                return path
    if sent is not None:
        raise BenchmarkError(
            f"A worker's copy of {source.info.name} differs from the client's. Install the same versions."
        )
    return None


def _written(store: Store, name: str, files: Files) -> Path:
    folder = store.home / "data" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
            for relative, content in files.items():
                file = Path(scratch, name, relative)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            with suppress(OSError):  # another worker was quicker
                Path(scratch, name).rename(folder)
                store.record_making(folder / relative for relative in files)
    return folder
