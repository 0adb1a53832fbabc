"""Which files and libraries a module's results depend on."""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from pathlib import Path
from types import ModuleType

from .._core import registry
from .._core.digests import file_digest
from .places import ALIAS, PACKAGE, is_installed, plugin_folders


def dependencies(module: ModuleType, also_loaded: Iterable[ModuleType] = ()) -> tuple[set[Path], set[str]]:
    """Its own source files, and the distributions that they import.

    Source is read as well as run, because an import inside a function has not happened yet.
    """
    own_package = module.__name__.partition(".")[0]
    pending = [*_files_of([module]), *(file for file in _files_of(also_loaded) if not is_installed(file))]
    files: set[Path] = set()
    libraries: set[str] = set()
    while pending:
        if (file := pending.pop()) in files:
            continue
        files.add(file)
        for level, parts in _imports(file):
            if level:
                pending += _resolve(parts, [str(file.parents[level - 1])])
            elif parts[0] == PACKAGE or (parts[0] == ALIAS and not _is_users_own(ALIAS)):
                pending += _built_in_files(parts[1:])
            elif parts[0] not in sys.stdlib_module_names:
                found = _resolve(parts, sys.path) or _resolve_loaded(parts)
                pending += [each for each in found if parts[0] == own_package or not is_installed(each)]
                libraries.update(_distributions().get(parts[0], ()))
    return files, libraries


def _built_in_files(parts: list[str]) -> list[Path]:
    """The files of a built-in method that a plugin wraps."""
    folder = plugin_folders()["attributions"]
    return _resolve(parts[1:], [str(folder)]) if parts[:1] == ["attributions"] else []


def _is_users_own(name: str) -> bool:
    return name in sys.modules and sys.modules[name].__name__ == name


def _files_of(modules: Iterable[ModuleType]) -> list[Path]:
    names = [vars(module).get("__file__") for module in modules if isinstance(module, ModuleType)]
    return [Path(name).resolve() for name in names if isinstance(name, str) and Path(name).is_file()]


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    if file.suffix != ".py":
        return
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # reported if the method ever imports it
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            yield from ((node.level, [*package, alias.name]) for alias in node.names)


def _resolve(parts: list[str], search: list[str]) -> list[Path]:
    """The files that importing a dotted name would run."""
    files = []
    for part in parts:
        if (spec := PathFinder.find_spec(part, search)) is None:
            break
        if spec.origin:
            files.append(Path(spec.origin).resolve())
        search = [str(Path(folder, part)) for folder in search if Path(folder, part).is_dir()]
    return files


def _resolve_loaded(parts: list[str]) -> list[Path]:
    """An editable install may be found by a hook, not through the path."""
    package = sys.modules.get(parts[0])
    return _files_of([package]) + _resolve(parts[1:], list(getattr(package, "__path__", []))) if package else []


def loaded_libraries() -> set[str]:
    """The distributions that this process has imported, directly or not."""
    packages = {name.partition(".")[0] for name in list(sys.modules)} - {PACKAGE, ALIAS}
    return {name for package in packages for name in _distributions().get(package, ())}


_distributions = cache(packages_distributions)


def are_current(files: Mapping[str, str], libraries: Mapping[str, str | None]) -> bool:
    """Whether these files still have these digests, and these libraries these versions."""
    same_files = all(Path(file).is_file() and file_digest(Path(file)) == content for file, content in files.items())
    return same_files and all(registry.installed_version(name) == version for name, version in libraries.items())
