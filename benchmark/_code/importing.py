"""Importing users' files from their source, and remembering which bytes were run.

Python's bytecode cache misses an edit that keeps a file's size and falls in the same second. And a file
that is read again for its digest may have been saved in between.
"""

import hashlib
import importlib
import importlib.util
import itertools
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from .._core.digests import file_digest
from .places import is_installed

_digests: dict[Path, str] = {}
_seen: dict[str, dict[Path, str]] = {}
_numbers = itertools.count()


def files_run() -> dict[str, str]:
    """Each user's file that this process has imported, with the digest that it had then."""
    return {str(file): content for file, content in _digests.items()}


def digest_as_run(file: Path) -> str:
    """The digest of a file as this process ran it, or else as it is now."""
    return _digests.get(file) or file_digest(file)


@contextmanager
def from_source() -> Iterator[None]:
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        file = Path(loader.get_filename(name))
        return usual(loader, name) if _is_a_librarys(file.parent) else _compiled(file.resolve())

    SourceFileLoader.get_code = get_code  # type: ignore[assignment]
    try:
        yield
    finally:
        SourceFileLoader.get_code = usual  # type: ignore[method-assign]


@cache
def import_file(file: Path) -> ModuleType:
    """Import a file as Python runs a script: the modules beside it can be imported."""
    # A wrapper called shap.py must still get the library when it imports shap.
    other = importlib.util.find_spec(file.stem) if file.stem.isidentifier() else None
    if other and other.origin and Path(other.origin).resolve() != file.resolve():
        importlib.import_module(file.stem)
    sys.path.insert(0, str(file.resolve().parent))
    name = f"_benchmark_plugin_{next(_numbers)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    exec(_compiled(file.resolve()), vars(module))
    return module


def forget_if_edited(name: str, files: Collection[Path]) -> bool:
    """Drop the modules of the code called `name` if a file was edited since this process imported it.

    Other code that shares a helper may have imported that again meanwhile, so each name has its own record.
    """
    now = {file: file_digest(file) for file in files}
    if _seen.setdefault(name, now) == now and all(digest_as_run(file) == now[file] for file in files):
        return False
    import_file.cache_clear()
    for key, module in list(sys.modules.items()):
        if Path(getattr(module, "__dict__", {}).get("__file__") or "/").resolve() in now:
            del sys.modules[key]
    for file in files:
        _digests.pop(file, None)
    del _seen[name]
    return True


@cache
def _is_a_librarys(folder: Path) -> bool:
    return is_installed(folder.resolve() / "file")


def _compiled(file: Path) -> CodeType:
    source = file.read_bytes()
    _digests[file] = hashlib.sha256(source).hexdigest()
    return compile(source, file, "exec", dont_inherit=True)
