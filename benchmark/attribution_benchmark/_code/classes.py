"""What stands for a user's class in a cache key: its files, and the values in them that its functions use."""

import ast
import hashlib
import inspect
import os
import sys
import uuid
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from .._base.files import digest, file_digest
from .._base.spec import IMPORTED_AT, Spec
from .dependencies import dependencies, is_installed, is_ours, syntax_of


def outside_classes(kind: type) -> list[type]:
    """The specs in its ancestry that this package does not define."""
    return [each for each in kind.__mro__ if issubclass(each, Spec) and not is_ours(each.__module__)]


@cache
def class_digest(kind: type) -> str:
    """A digest of its name and its files, or a random one where no file is known to hold the code that runs.

    That is so for a class from a notebook's cell, and for one whose file was saved while Python ran.
    """
    files = class_files(kind) if _is_named_in_its_module(kind) else set()
    if not files or any(file.stat().st_mtime > IMPORTED_AT for file in files if not is_installed(file)):
        return uuid.uuid4().hex
    return digest(kind.__qualname__, sorted((file.name, file_digest(file)) for file in files))


def _is_named_in_its_module(kind: type) -> bool:
    """A class that a function makes may differ with each call."""
    return inspect.getattr_static(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind


@cache
def class_files(kind: type) -> frozenset[Path]:
    module = sys.modules.get(kind.__module__)
    return frozenset(dependencies(module)[0] if module else ())


def module_values(files: Collection[Path]) -> str:
    """A digest of the data that these files' functions take from their modules.

    The user imported those before the engine could watch, so what they read then is known only by its outcome.
    """
    names, values = {file.name for file in files}, {}
    for module in list(sys.modules.values()) if files else ():
        namespace = getattr(module, "__dict__", {})
        path = str(namespace.get("__file__"))
        if path.rpartition(os.sep)[2] in names and (file := Path(path).resolve()) in files:
            values[str(file)] = {name: _plain(namespace.get(name)) for name in _names_in_functions(file)}
    return digest(values)


def _names_in_functions(file: Path) -> set[str]:
    functions = [node for node in ast.walk(syntax_of(file)) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    return {node.id for function in functions for node in ast.walk(function) if isinstance(node, ast.Name)}


def _plain(value: Any, depth: int = 8) -> Any:
    """As JSON. What is no data, such as a function, is covered by its file."""
    if isinstance(value, bool | int | float | complex | str | bytes | PurePath):
        return repr(value)
    if depth == 0 or inspect.isclass(value) or inspect.ismodule(value):
        return None
    if isinstance(value, Mapping):
        return [[_plain(part, depth - 1) for part in item] for item in value.items()]
    if isinstance(value, list | tuple):
        return [_plain(each, depth - 1) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(str(_plain(each, depth - 1)) for each in value)
    if hasattr(value, "state_dict"):
        return _plain(value.state_dict(), depth - 1)
    if hasattr(value, "__array__"):
        import numpy as np

        array = np.asarray(value.detach().cpu().double() if hasattr(value, "detach") else value)
        content = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        return [array.shape, hashlib.sha256(content).hexdigest()]
    return _plain(vars(value), depth - 1) if hasattr(value, "__dict__") and not callable(value) else None
