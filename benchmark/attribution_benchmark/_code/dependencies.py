"""Where code lies, and which files and libraries it depends on."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from .._base import registry
from .._base.files import digest, file_digest

PACKAGE = "attribution_benchmark"
OUR_PACKAGES = (PACKAGE, "attribution_manipulations", "attribution_methods", "attribution_tasks")
FILE_MODULES = f"{PACKAGE}._code.importing"
"""The package under which users' files are imported."""


@cache
def package_digest() -> str:
    """Return a digest of all this package's code, which changes even where its version number does not."""
    files: set[Path] = set()
    for folder in _our_folders():
        files.update(folder.rglob("*.py"))
    return digest(sorted((file.name, file_digest(file)) for file in files))


def is_ours(module: str) -> bool:
    return module.partition(".")[0] in OUR_PACKAGES and not module.startswith(f"{FILE_MODULES}.")


def is_installed(file: Path) -> bool:
    """Return whether a file belongs to an installed library, so that a version number identifies its content.

    The version number of a user's editable install does not.
    """
    return any(_holds_installed_code(folder) for folder in file.parents)


@cache
def _our_folders() -> list[Path]:
    specs = [find_spec(package) for package in OUR_PACKAGES]
    return [Path(spec.origin).resolve().parent for spec in specs if spec and spec.origin]


@cache
def _holds_installed_code(folder: Path) -> bool:
    if folder in (Path(sysconfig.get_path("stdlib")).resolve(), *_our_folders()):
        return True
    # Not only this environment's: clusters often reach their libraries through PYTHONPATH.
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("torch-*.dist-info"))


def dependencies(module: ModuleType, also_loaded: Iterable[ModuleType] = ()) -> tuple[set[Path], set[str]]:
    """Return a module's source files, with the helpers that it imports, and the distributions that they import.

    Source is read as well as run, because an import inside a function has not happened yet.
    """
    top_package = module.__name__.partition(".")[0]
    pending = _files_of([module])
    pending += [file for file in _files_of(also_loaded) if not is_installed(file)]
    files: set[Path] = set()
    libraries: set[str] = set()
    while pending:
        file = pending.pop()
        if file in files:
            continue
        files.add(file)
        for level, parts in _imports(file):
            if level:  # a relative import
                pending += _resolve(parts, [str(file.parents[level - 1])])
            elif parts[0] not in (*OUR_PACKAGES, *sys.stdlib_module_names):
                imported_files = _resolve(parts, sys.path) or _resolve_loaded(parts)
                for imported in imported_files:
                    if parts[0] == top_package or not is_installed(imported):
                        pending.append(imported)
                libraries.update(_distributions().get(parts[0], ()))
    return files, libraries


def _files_of(modules: Iterable[ModuleType]) -> list[Path]:
    names = [vars(module).get("__file__") for module in modules if isinstance(module, ModuleType)]
    return [Path(name).resolve() for name in names if isinstance(name, str) and Path(name).is_file()]


def _syntax_of(file: Path) -> ast.Module:
    is_source = file.suffix == ".py" and file.is_file()
    return _parsed(file.read_bytes() if is_source else b"")


@lru_cache(maxsize=1024)
def _parsed(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:  # reported if the method ever imports it
        return ast.parse("")


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each import in a file, as its number of leading dots and the parts of its dotted name."""
    for node in ast.walk(_syntax_of(file)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield 0, alias.name.split(".")
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            for alias in node.names:
                yield node.level, [*package, alias.name]


def _resolve(parts: list[str], search: list[str]) -> list[Path]:
    """Return the files that importing a dotted name would run."""
    files = []
    for part in parts:
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            break
        if spec.origin:
            files.append(Path(spec.origin).resolve())
        search = [str(Path(folder, part)) for folder in search if Path(folder, part).is_dir()]
    return files


def _resolve_loaded(parts: list[str]) -> list[Path]:
    """Resolve a dotted name from its already imported package.

    An editable install may be found by a hook, not through the path.
    """
    package = sys.modules.get(parts[0])
    if not package:
        return []
    package_files = _files_of([package])
    search = list(getattr(package, "__path__", []))
    return package_files + _resolve(parts[1:], search)


def loaded_libraries() -> dict[str, str | None]:
    """Return the distributions that this process has imported, directly or not, with their versions."""
    packages = {name.partition(".")[0] for name in list(sys.modules)} - set(OUR_PACKAGES)
    names: set[str] = set()
    for package in packages:
        names.update(_distributions().get(package, ()))
    return {name: registry.installed_version(name) for name in sorted(names)}


def are_installed(libraries: Mapping[str, str | None]) -> bool:
    """Return whether each library is still installed at the given version."""
    return all(registry.installed_version(name) == version for name, version in libraries.items())


_distributions = cache(packages_distributions)
