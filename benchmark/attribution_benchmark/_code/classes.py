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
    """Return the Spec classes in a class's ancestry that this package does not define."""
    return [base for base in kind.__mro__ if issubclass(base, Spec) and not is_ours(base.__module__)]


@cache
def class_digest(kind: type) -> str:
    """Return a digest of a class's name and source files.

    The digest is random where no file is known to hold the code that runs. That is so for a class from a notebook's
    cell, and for one whose file was saved while Python ran.
    """
    files = class_files(kind) if _is_named_in_its_module(kind) else set()
    was_edited = any(file.stat().st_mtime > IMPORTED_AT for file in files if not is_installed(file))
    if not files or was_edited:
        return uuid.uuid4().hex
    return digest(kind.__qualname__, sorted((file.name, file_digest(file)) for file in files))


def _is_named_in_its_module(kind: type) -> bool:
    """Return whether a class is an attribute of its module. One that a function makes may differ with each call."""
    module = sys.modules.get(kind.__module__)
    return inspect.getattr_static(module, kind.__qualname__, None) is kind


@cache
def class_files(kind: type) -> frozenset[Path]:
    module = sys.modules.get(kind.__module__)
    if not module:
        return frozenset()
    files, _ = dependencies(module)
    return frozenset(files)
