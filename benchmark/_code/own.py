"""A user's manipulation, model factory or metric, named as a method is: file.py[:object] or module:object."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from .._core import registry
from .._core.digests import digest
from .._core.errors import BenchmarkError, MethodError
from .dependencies import dependencies
from .faults import blamed_on_the_method
from .importing import digest_as_run, forget_if_edited, import_file
from .places import is_installed, is_ours


@dataclass(frozen=True)
class OwnCode:
    """Code that a user names in a task file, as `file.py`, `file.py:object` or `module:object`."""

    name: str

    @staticmethod
    def is_named_by(name: str) -> bool:
        """Tell such a name from a registered one."""
        return name.endswith(".py") or ":" in name

    def pin(self, folder: Path) -> tuple[str, str]:
        """Give the name with its path resolved from `folder`, and the digest of the code.

        Store both in a spec, so that editing the code trains the model again.
        """
        (place, attribute), name = self._parts(), self.name
        if place.endswith(".py"):
            if not (file := (folder / place).resolve()).is_file():
                raise BenchmarkError(f"there is no file {file}.")
            name = f"{file}:{attribute}" if attribute else str(file)
        while True:
            files, _ = dependencies(OwnCode(name)._module())
            if not forget_if_edited(name, [file for file in files if not is_installed(file)]):
                return name, digest(sorted((file.name, digest_as_run(file)) for file in files))

    def load(self) -> Any:
        """Import the object, or the module if no object is named."""
        _, attribute = self._parts()
        try:
            return reduce(getattr, attribute.split(".") if attribute else (), self._module())
        except AttributeError as error:
            raise BenchmarkError(f"{self.name}: {error}") from error

    def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Call `function`. Whatever it raises becomes a BenchmarkError that names this code and the line."""
        try:
            with blamed_on_the_method():
                return function(*arguments, **keywords)
        except MethodError as error:
            raise BenchmarkError(f"{Path(self.name).name} failed: {error}") from error

    def _parts(self) -> tuple[str, str]:
        place, _, attribute = (self.name, "", "") if self.name.endswith(".py") else self.name.rpartition(":")
        return place, attribute

    def _module(self) -> ModuleType:
        place, _ = self._parts()
        return (
            self.call(import_file, Path(place).resolve()) if place.endswith(".py") else self.call(import_module, place)
        )


def registered_code(kind: registry.Kind, name: str) -> tuple[str, ...]:
    """The digest of the code that another package registers under this name. Empty for a built-in."""
    entry = registry.entries(kind).get(name)
    return () if entry is None or is_ours(entry.module) else (_entry_digest(entry.value),)


@lru_cache
def _entry_digest(value: str) -> str:
    return OwnCode(value if ":" in value else f"{value}:").pin(Path())[1]
