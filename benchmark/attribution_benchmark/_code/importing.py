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
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from .._base.files import file_digest
from .dependencies import FILE_MODULES, is_installed, is_ours

_digests_as_run: dict[Path, str] = {}


def digest_as_run(file: Path) -> str:
    """Return the digest of a file as this process ran it, or else as it is now."""
    return _digests_as_run.get(file) or file_digest(file)


def _compile(file: Path) -> CodeType:
    source = file.read_bytes()
    _digests_as_run[file] = hashlib.sha256(source).hexdigest()
    return compile(source, file, "exec", dont_inherit=True)


@cache
def _holds_libraries(folder: Path) -> bool:
    # is_installed looks only at a file's parent folders, so any file name will do.
    return is_installed(folder.resolve() / "file")


class _HelperLoader(SourceFileLoader):
    """Loads a module that a user's code imports, and never from bytecode."""

    def get_code(self, fullname: str) -> CodeType:
        return _compile(Path(self.path).resolve())


class _HelperFinder(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if is_ours(name):  # is_installed looks these up itself
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and not _holds_libraries(Path(spec.loader.path).parent):
            spec.loader = _HelperLoader(name, spec.loader.path)
        return spec


@contextmanager
def from_source() -> Iterator[None]:
    """Within this block, import any module that is not a library's from its source."""
    finder = _HelperFinder()
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class _FileImporter(importlib.abc.PathEntryFinder, importlib.abc.Loader):
    """Finds and loads a file that the user names, as a submodule of this module."""

    def find_spec(self, name: str, target: ModuleType | None = None) -> ModuleSpec:
        spelled_path = name.rpartition(".")[2]
        spec = ModuleSpec(name, self, origin=os.fsdecode(bytes.fromhex(spelled_path)))
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        folder = str(file.parent)
        if not _holds_libraries(file.parent):
            sys.path[:] = [entry for entry in sys.path if entry != folder]
        # A wrapper called shap.py must still get the library when it imports shap.
        if file.stem.isidentifier() and file.stem != "__main__":
            namesake = importlib.util.find_spec(file.stem)
            if namesake and namesake.origin and Path(namesake.origin).resolve() != file:
                importlib.import_module(file.stem)
        sys.path.insert(0, folder)
        exec(_compile(file), vars(module))


# This makes the module a package whose only path entry has our finder, which leaves all other imports alone.
__path__ = [__file__]
_FILE_IMPORTER = _FileImporter()
sys.path_importer_cache[__file__] = _FILE_IMPORTER


def import_file(file: Path) -> ModuleType:
    """Import a file as Python runs a script: the modules beside it can be imported.

    The module's name spells out its path. So a process that `multiprocessing` spawns can import it by that name.
    """
    sys.path_importer_cache[__file__] = _FILE_IMPORTER  # some tools empty that cache
    spelled_path = os.fsencode(file.resolve()).hex()
    return importlib.import_module(f"{FILE_MODULES}.{spelled_path}")


def forget_files(*, with_helpers: bool = False) -> None:
    """Let the files that users named run again when they are next imported.

    Their helpers may be shared with the caller's own code, so by default those stay.
    """
    loaders = (_FileImporter, _HelperLoader) if with_helpers else _FileImporter
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would import it.
        namespace = getattr(module, "__dict__", {})
        if isinstance(namespace.get("__loader__"), loaders):
            del sys.modules[name]
            _digests_as_run.pop(Path(namespace["__file__"]).resolve(), None)


def forget_edited_code() -> None:
    """Forget all the users' code that we have imported, if any of it has been edited since."""
    for file, as_run in _digests_as_run.items():
        if not file.is_file() or file_digest(file) != as_run:
            forget_files(with_helpers=True)
            _digests_as_run.clear()  # a file that failed to import has no module
            return
