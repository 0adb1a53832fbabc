"""Where code lies: in this package, in a library, or among a user's own files."""

import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .._core.digests import digest, file_digest

PACKAGE, ALIAS = "attribution_benchmark", "benchmark"
FILE_MODULES = f"{PACKAGE}._code.importing"
"""The package under which users' files are imported."""
_KERNEL = Path(__file__).resolve().parents[1]


@cache
def plugin_folders() -> dict[str, Path]:
    """In an editable install, the families of built-in plugins lie beside the kernel and not inside it."""
    specs = {name: find_spec(f"{PACKAGE}.{name}") for name in ("attributions", "manipulations", "tasks")}
    return {name: Path(spec.origin).resolve().parent for name, spec in specs.items() if spec and spec.origin}


@cache
def package_digest() -> str:
    """A digest of all this package's code, which changes even where its version number does not."""
    files = {file for folder in _our_folders() for file in folder.rglob("*.py")}
    return digest(sorted((file.name, file_digest(file)) for file in files))


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE and not module.startswith(f"{FILE_MODULES}.")


def is_installed(file: Path) -> bool:
    """Whether a version number stands for this file. That of a user's editable install does not."""
    return any(map(_holds_installed_code, file.parents))


def _our_folders() -> list[Path]:
    return [_KERNEL, *plugin_folders().values()]


@cache
def _holds_installed_code(folder: Path) -> bool:
    if folder in (Path(sysconfig.get_path("stdlib")).resolve(), *_our_folders()):
        return True
    # Not only this environment's: clusters often reach their libraries through PYTHONPATH.
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("torch-*.dist-info"))
