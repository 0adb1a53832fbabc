"""Importing users' files from their source, and remembering which bytes were run.

Python's bytecode cache misses an edit that keeps a file's size and falls in the same second. And a file
that is read again for its digest may have been saved in between.
"""

import hashlib
import importlib
import importlib.abc
import importlib.util
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from .._base.files import file_digest
from .dependencies import FILE_MODULES, is_installed
from .watching import forget, note_import, reads_of, with_imported

_digests: dict[Path, str] = {}
_seen: dict[str, dict[Path, str]] = {}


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


def import_file(file: Path) -> ModuleType:
    """Import a file as Python runs a script: the modules beside it can be imported.

    The module's name spells out its path. So a process that `multiprocessing` spawns can import it by that name.
    """
    return importlib.import_module(f"{FILE_MODULES}.{os.fsencode(file.resolve()).hex()}")


class _FileImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, spelled = name.rpartition(".")
        if package != FILE_MODULES:
            return None
        spec = ModuleSpec(name, self, origin=os.fsdecode(bytes.fromhex(spelled)))
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        # A wrapper called shap.py must still get the library when it imports shap.
        sys.path[:] = [folder for folder in sys.path if folder != str(file.parent) or _is_a_librarys(file.parent)]
        other = importlib.util.find_spec(file.stem) if file.stem.isidentifier() and file.stem != "__main__" else None
        if other and other.origin and Path(other.origin).resolve() != file:
            importlib.import_module(file.stem)
        sys.path.insert(0, str(file.parent))
        exec(_compiled(file), vars(module))


__path__: list[str] = []  # makes this module the package of users' files
sys.meta_path.insert(0, _FileImporter())


def forget_if_edited(name: str, files: Collection[Path]) -> bool:
    """Drop the modules of the code called `name` if a file was edited since this process imported or read it.

    Other code that shares a helper may have imported that again meanwhile, so each name has its own record.
    """
    now = {file: file_digest(file) for file in files}
    unedited = _seen.setdefault(name, now) == now and all(digest_as_run(file) == now[file] for file in files)
    if unedited and reads_of(files).are_unchanged():
        return False
    files = with_imported(files)
    forget(files)
    for key, module in list(sys.modules.items()):
        if Path(getattr(module, "__dict__", {}).get("__file__") or "/").resolve() in files:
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
    note_import(file, _digests[file])
    return compile(source, file, "exec", dont_inherit=True)
