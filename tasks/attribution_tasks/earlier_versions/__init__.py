"""Superseded versions of the built-in tasks, as data. They run as NAME@VERSION, and never change.

Each file holds one task's fields as JSON. In it, a spec's `kind` names its class. A truth has no such field, so
`class` gives its class's name.
"""

import gzip
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from attribution_benchmark.data import Spec
from attribution_benchmark.protocol import Task
from attribution_benchmark.truth import Truth

_FOLDER = Path(__file__).parent


class BuiltInTask(Task):
    """A task whose earlier versions are the files in this folder."""

    def at_version(self, version: int) -> Task | None:
        if version == self.version:
            return self
        file = _file_of(self.name, version)
        if not file.is_file():
            return None
        return _read(file)


def freeze(task: Task) -> Path:
    """Write a task's file, and return its path."""
    file = _file_of(task.name, task.version)
    if file.exists():
        raise FileExistsError(f"{file} exists, and a released version never changes.")
    content = json.dumps(_all_fields(task))
    if json.dumps(_all_fields(_parse(content))) != content:
        raise ValueError(f"Task {task.name} would not be read back as it is.")
    file.write_bytes(gzip.compress(content.encode(), mtime=0))
    return file


def _all_fields(task: Task) -> dict[str, Any]:
    """Return a task's JSON, with what that leaves out: its truths' classes, and fields that are in no model's key."""
    fields = task.as_json()
    for trial, stored in zip(task.trials, fields["trials"], strict=True):
        if trial.truth is not None:
            stored["truth"]["class"] = type(trial.truth).__name__
        for name, field in type(trial.recipe).model_fields.items():
            value = getattr(trial.recipe, name)
            if field.exclude and value != field.default:
                stored["recipe"][name] = value
    return fields


def _file_of(name: str, version: int) -> Path:
    return _FOLDER / f"{name}-v{version}.json.gz"


@cache
def _read(file: Path) -> Task:
    return _parse(gzip.decompress(file.read_bytes()))


def _parse(content: str | bytes) -> Task:
    specs = [spec for spec in _built_in_subclasses(Spec) if "kind" in spec.model_fields]
    by_kind = {spec.model_fields["kind"].default: spec for spec in specs}
    truths = {truth.__name__: truth for truth in _built_in_subclasses(Truth)}

    def as_spec(fields: dict[str, Any]) -> Any:
        if "class" in fields:
            return truths[fields.pop("class")].model_validate(fields)
        if "kind" not in fields:
            return fields
        # Validation turns 0 into 0.0 in a float's field, which would give the model another key.
        whole_numbers = {name: value for name, value in fields.items() if isinstance(value, int)}
        return by_kind[fields["kind"]].model_validate(fields).model_copy(update=whole_numbers)

    return Task.model_validate(json.loads(content, object_hook=as_spec))


def _built_in_subclasses(base: type[Spec]) -> Iterator[type[Spec]]:
    """Yield those that are imported. The module that defines a task has imported the specs of its modality."""
    for subclass in base.__subclasses__():
        if subclass.__module__.startswith("attribution_tasks."):
            yield subclass
        yield from _built_in_subclasses(subclass)
