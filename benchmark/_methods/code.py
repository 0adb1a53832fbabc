"""Which files and libraries a method's results depend on."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from pathlib import Path
from types import ModuleType

_KERNEL = "attribution_benchmark"


def dependencies(module: ModuleType, also_loaded: Iterable[ModuleType] = ()) -> tuple[set[Path], set[str]]:
    """Its own source files, and the distributions that they import.

    Source is read as well as run, because an import inside a function has not happened yet.
    """
    own_package = module.__name__.partition(".")[0]
    pending = [*_files_of([module]), *(file for file in _files_of(also_loaded) if not _is_installed(file))]
    files: set[Path] = set()
    libraries: set[str] = set()
    while pending:
        if (file := pending.pop()) in files:
            continue
        files.add(file)
        for level, parts in _imports(file):
            if level:
                pending += _resolve(parts, [str(file.parents[level - 1])])
            elif parts[0] != _KERNEL and parts[0] not in sys.stdlib_module_names:
                found = _resolve(parts, sys.path) or _resolve_loaded(parts)
                pending += [each for each in found if parts[0] == own_package or not _is_installed(each)]
                libraries.update(_distributions().get(parts[0], ()))
    return files, libraries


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


def _is_installed(file: Path) -> bool:
    """A library's version stands for its files. An editable install's does not, and lies elsewhere."""
    return any(map(_holds_installed_code, file.parents))


@cache
def _holds_installed_code(folder: Path) -> bool:
    if folder in (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1]):
        return True
    # Not only this environment's: clusters often reach their libraries through PYTHONPATH.
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("torch-*.dist-info"))


_distributions = cache(packages_distributions)
