"""A user's manipulation or model factory, named as a method is: file.py[:object] or module:object."""

import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from .._core.digests import digest, file_digest
from .._core.errors import BenchmarkError, MethodError
from .code import dependencies
from .faults import blamed_on_the_method
from .loading import import_file

_digests: dict[str, str] = {}


def is_own(name: str) -> bool:
    return name.endswith(".py") or ":" in name


def pinned(name: str, folder: Path) -> tuple[str, str]:
    """Its name with an absolute path, and the digest of its code as that is now."""
    place, attribute = _split(name)
    if place.endswith(".py"):
        if not (file := (folder / place).resolve()).is_file():
            raise BenchmarkError(f"there is no file {file}.")
        name = f"{file}:{attribute}" if attribute else str(file)
    files, _ = dependencies(_module(name))
    code = digest(sorted((file.name, file_digest(file)) for file in files))
    if _digests.setdefault(name, code) != code:  # edited since this process, a notebook's perhaps, imported it
        import_file.cache_clear()
        for key, module in list(sys.modules.items()):
            if Path(getattr(module, "__dict__", {}).get("__file__") or "/").resolve() in files:
                del sys.modules[key]
        del _digests[name]
        return pinned(name, folder)
    return name, code


def load_own(name: str) -> Any:
    _, attribute = _split(name)
    try:
        return reduce(getattr, attribute.split(".") if attribute else (), _module(name))
    except AttributeError as error:
        raise BenchmarkError(f"{name}: {error}") from error


def call_own(name: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
    try:
        with blamed_on_the_method():
            return function(*arguments, **keywords)
    except MethodError as error:
        raise BenchmarkError(f"{Path(name).name} failed: {error}") from error


def _split(name: str) -> tuple[str, str]:
    place, _, attribute = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    return place, attribute


def _module(name: str) -> ModuleType:
    place, _ = _split(name)
    return call_own(name, import_file, Path(place)) if place.endswith(".py") else call_own(name, import_module, place)
