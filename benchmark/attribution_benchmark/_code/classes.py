"""What stands for a user's class in a cache key: the digest of its files."""

import inspect
import sys
import uuid
from functools import cache
from pathlib import Path

from .._base.files import digest, file_digest
from .._base.spec import IMPORTED_AT, Spec
from .dependencies import dependencies, is_installed, is_ours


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
