"""Getting a worker what a unit needs, where it shares no file system with the client."""

import os
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._core import registry
from .._core.digests import digest
from .._core.errors import BenchmarkError
from .._core.source import LocatedSource
from .._core.store import Store, TrainedModel
from .._data.locate import content_digest
from .._methods.reference import Reference
from .keys import training_key
from .units import Score, Train

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Parcel:
    """A unit, with a plugin's files. Weights and sources are large, and go only to a worker that lacks them."""

    unit: Train | Score
    trained: TrainedModel | None
    code: Files
    code_root: Path | None
    extras: Mapping[str, Files] = field(default_factory=dict)

    @property
    def weights(self) -> set[str]:
        if isinstance(self.unit, Score):
            return {self.unit.weights}
        return self.trained.all_weights() if self.trained else set()


@dataclass(frozen=True)
class Lacking:
    digests: frozenset[str]


def pack(unit: Train | Score, store: Store) -> Parcel:
    if isinstance(unit, Train):
        trained = None if unit.afresh else store.read(TrainedModel, training_key(unit.trials[0], unit.source))
        whole = trained and all(map(store.read_weights, trained.all_weights()))
        return Parcel(unit, trained if whole else None, {}, None)
    if unit.method.registered or not unit.code:  # installed, and so the worker's own business
        return Parcel(unit, None, {}, None)
    root = Path(os.path.commonpath([_home_of(unit.method), *(Path(file).parent for file in unit.code)]))
    return Parcel(
        unit, None, {Path(file).relative_to(root).as_posix(): Path(file).read_bytes() for file in unit.code}, root
    )


def with_extras(parcel: Parcel, lacking: Collection[str], store: Store) -> Parcel:
    extras: dict[str, Files] = {each: {"": store.require_weights(each)} for each in parcel.weights if each in lacking}
    for source in (parcel.unit.source, *parcel.unit.source.companions):
        if source.content in lacking:
            files = registry.load("source", source.info.name).files(source.path)
            extras[source.content] = {name: file.read_bytes() for name, file in files.items()}
    return replace(parcel, extras={**parcel.extras, **extras})


def unpack(parcel: Parcel, store: Store) -> Train | Score | Lacking:
    """On the worker: the same unit, pointing at the worker's own copies."""
    for weights in parcel.weights & parcel.extras.keys():
        store.write_weights(parcel.extras[weights][""])
    lacking = {weights for weights in parcel.weights if not store.read_weights(weights)}
    sources = []
    for source in (parcel.unit.source, *parcel.unit.source.companions):
        if (path := _local_path(source, parcel.extras.get(source.content), store)) is None:
            lacking.add(source.content)
        sources.append(source.model_copy(update={"path": path}))
    if lacking:
        return Lacking(frozenset(lacking))
    unit = replace(parcel.unit, source=sources[0].model_copy(update={"companions": tuple(sources[1:])}))
    if isinstance(unit, Train) and parcel.trained:
        store.write(training_key(unit.trials[0], unit.source), parcel.trained)
    if isinstance(unit, Score) and parcel.code_root:
        name = digest({name: content.hex() for name, content in parcel.code.items()})
        unit = replace(unit, method=_moved(unit.method, parcel.code_root, _written(store, name, parcel.code)))
    return unit


def _home_of(method: Reference) -> Path:
    return method.file.parent if method.file else method.folder


def _moved(method: Reference, root: Path, folder: Path) -> Reference:
    def move(path: Path) -> Path:
        return folder / path.relative_to(root) if path.is_relative_to(root) else path

    return replace(method, file=method.file and move(method.file), folder=move(method.folder))


def _local_path(source: LocatedSource, sent: Files | None, store: Store) -> Path | None:
    folder = store.home / "data" / source.content
    if sent is not None:
        _written(store, source.content, sent)
    kind = registry.load("source", source.info.name)
    built_in = kind.bundled_path() if kind.built_in else None
    for path in filter(None, (source.path, built_in, folder / source.path.name, folder)):
        with suppress(BenchmarkError):
            if path.exists() and content_digest(source.info.name, path, store) == source.content:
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
                (file := Path(scratch, name, relative)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            with suppress(OSError):  # another worker was quicker
                Path(scratch, name).rename(folder)
    return folder
