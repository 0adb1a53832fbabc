"""From an edit's name to its manipulation."""

import inspect
from pathlib import Path
from typing import Any

from .._core import registry
from .._core.errors import BenchmarkError
from .._core.manipulation import Edit
from .._core.spec import Spec, validated
from .._methods.own_code import is_own, load_own, pinned


def resolve(edit: Edit, kind: type[Any]) -> Any:
    """`kind` is the contract that the data's modality needs."""
    found = load_own(edit.name) if is_own(edit.name) else registry.load("manipulation", edit.name)
    if inspect.isclass(found) and issubclass(found, Spec):
        manipulation: Any = validated(found, edit.parameters, edit.name)
    else:
        from .own_manipulation import adapt

        manipulation = adapt(edit.name, found, edit.parameters)
    if not isinstance(manipulation, kind):
        raise BenchmarkError(f"The manipulation {edit.name} is for another kind of data. One for images has region().")
    return manipulation


def named_in(file: Path, name: str, parameters: dict[str, Any]) -> Edit:
    """An edit that a task file names. A user's own carries the digest of its code, for the cache's keys."""
    if not is_own(name):
        entry = registry.entries("manipulation").get(name)
        if entry is None or entry.module.startswith("attribution_benchmark."):
            return Edit(name=name, parameters=parameters)
        name = entry.value if entry.attr else f"{entry.module}:"
    name, code = pinned(name, file.parent)
    return Edit(name=name, parameters=parameters, code=code)
