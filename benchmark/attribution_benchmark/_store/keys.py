"""Cache keys. A step's key is derived from its fields, so that nothing it receives can be forgotten."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from .._base import registry
from .._base.files import digest, file_digest
from .._base.spec import Spec
from .._code.dependencies import class_digest, is_ours, outside_classes, package_digest
from .._code.own import OwnCode, registered_code
from .._contracts.manipulation import Edit
from .._contracts.source import LocatedSource
from .._contracts.task import Trial, training_spec

_MOST_FILES_IN_A_FOLDER = 10_000


def step_key(step: object) -> str:
    """Covers this package's code, and each of the step's fields but those marked `compare=False`."""
    return digest(package_digest(), _content(step))


def training_key(trial: Trial, source: LocatedSource) -> str:
    """No version is in it, since a model outlives an upgrade and is certified again.

    The built-in specs' code is covered by their `kind` and `revision`. Other code is covered by its digest.
    """
    specs = trial.data, trial.recipe
    outside = [*outside_code(specs), *reader_code(source), *map(_path_digest, named_paths(specs))]
    return digest(settings_key(trial, source), outside) if outside else settings_key(trial, source)


def settings_key(trial: Trial, source: LocatedSource) -> str:
    """The key of a model that only built-in code made. Release 0.2.0 used it for every model."""
    return digest("model", training_spec(trial), source.info.name, source.info.digest)


def shipped_key(model_key: str, trial: Trial, weights: str) -> str:
    """Of the certificate that ships with a reference model. The spot check covers the code, the device and the copy."""
    return digest("shipped certificate", model_key, weights, trial.labelling, trial.bar)


def outside_code(value: Any) -> Iterator[str]:
    """Digests of the code behind some specs, where it is neither ours nor already in their fields."""
    for spec in _specs_in(value):
        yield from map(class_digest, outside_classes(type(spec)))
        if isinstance(spec, Edit) and spec.code is None and (name := _outside_name(spec)):
            yield OwnCode(name).pin(Path())[1]


def reader_code(source: LocatedSource) -> Iterator[str]:
    for each in (source, *source.companions):
        yield from registered_code("source", each.info.name)


def named_paths(value: Any) -> Iterator[Path]:
    """The files and folders that users' parameters name, from the working folder or beside their code."""
    for spec in _specs_in(value):
        if isinstance(spec, Edit) and (name := _outside_name(spec)):
            texts, folders = _texts_in(spec.parameters), {Path(), Path(name).parent}
        elif outside_classes(type(spec)):
            texts, folders = _texts_in(dict(spec)), {Path()}
        else:
            continue
        candidates = {os.path.realpath(folder / os.path.expanduser(text)) for text in texts for folder in folders}  # noqa: PTH111
        yield from map(Path, sorted(filter(os.path.exists, candidates)))


def _content(value: Any) -> Any:
    if isinstance(value, LocatedSource):  # where it lies does not matter, but which copy it is does
        return [value.info.name, value.info.digest, value.content, *reader_code(value)]
    if isinstance(value, Spec):
        return [type(value).__name__, value.as_json(), *outside_code(value), *map(_path_digest, named_paths(value))]
    if dataclasses.is_dataclass(value):
        fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.compare}
        return [type(value).__name__, _content(fields)]
    if isinstance(value, Mapping):
        return {str(key): _content(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_content(each) for each in value]
    if isinstance(value, Path):
        return str(value)
    return value  # whatever JSON cannot hold then raises, and so cannot be left out silently


def _specs_in(value: Any) -> Iterator[Spec]:
    if isinstance(value, Spec):
        yield value
        value = vars(value)
    for each in _members(value):
        yield from _specs_in(each)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | Path) and str(value) and "\0" not in str(value):
        yield str(value)
    for each in _members(value):
        yield from _texts_in(each)


def _members(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()


def _outside_name(edit: Edit) -> str | None:
    if OwnCode.is_named_by(edit.name):
        return edit.name
    entry = registry.entries("manipulation").get(edit.name)
    return None if entry is None or is_ours(entry.module) else f"{entry.module}:{entry.attr or ''}"


def files_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return sorted(filter(Path.is_file, islice(path.rglob("*"), _MOST_FILES_IN_A_FOLDER)))


def _path_digest(path: Path) -> str:
    stats = {file: file.stat() for file in files_at(path)}
    contents = {str(file.relative_to(path)): _file_digest(file, s.st_size, s.st_ctime_ns) for file, s in stats.items()}
    return digest(contents)


@lru_cache(maxsize=4 * _MOST_FILES_IN_A_FOLDER)
def _file_digest(file: Path, size: int, changed: int) -> str:
    return file_digest(file)
