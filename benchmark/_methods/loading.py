"""Importing a method. Anything but a built-in is imported in a process of its own."""

import importlib
import sys
from functools import reduce
from types import ModuleType
from typing import Any

from .._code.importing import import_file
from .._core.errors import BenchmarkError
from .._core.method import declaration_of
from .reference import Reference


def load(reference: Reference) -> Any:
    if reference.given is not None:
        return reference.given
    module = load_module(reference)
    if reference.attribute is None:
        return _only_method(module, reference)
    try:
        return reduce(getattr, reference.attribute.split("."), module)
    except AttributeError:
        names = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise BenchmarkError(
            f"Method {reference.text}: {BenchmarkError.unknown('object', reference.attribute, names)}"
        ) from None


def load_module(reference: Reference) -> ModuleType:
    if reference.file is not None:
        return import_file(reference.file)
    assert reference.module is not None
    if not reference.registered and str(reference.folder) not in sys.path:
        sys.path.insert(0, str(reference.folder))
    try:
        return importlib.import_module(reference.module)
    except ModuleNotFoundError as error:
        if f"{reference.module}.".startswith(f"{error.name}."):
            raise BenchmarkError(f"Method {reference.text}: there is no module {error.name}.") from error
        raise


def _only_method(module: ModuleType, reference: Reference) -> Any:
    declared = {name: value for name, value in vars(module).items() if declaration_of(value)}
    own = {name: value for name, value in declared.items() if value.__module__ == module.__name__}
    if hasattr(module, "explain"):
        return module.explain
    if len(candidates := own or declared) == 1:
        return next(iter(candidates.values()))
    if candidates:
        choices = " or ".join(f"{reference.text}:{name}" for name in candidates)
        raise BenchmarkError(f"{reference.text} holds several methods. Choose {choices}.")
    raise BenchmarkError(
        f"{reference.text} holds no method. Define explain(model, inputs, target), "
        "decorate one with @benchmark.method(), or name one as file.py:object."
    )
