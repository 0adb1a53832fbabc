"""Running users' code: a manipulation, model factory or metric, and whatever it or a method raises."""

import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from .._base import registry
from .._base.errors import BenchmarkError, MethodError
from .._base.files import digest
from .dependencies import dependencies, is_ours
from .importing import digest_as_run, forget_edited_code, from_source, import_file

_NOT_THE_USERS = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<")
_LONGEST_MESSAGE = 1000
_passing: set[type[BaseException]] = {MethodError, KeyboardInterrupt}


def count_interrupts_as_failures() -> None:
    """Treat a KeyboardInterrupt as a method's failure from now on.

    This is for a worker: Ctrl-C never reaches it, so a KeyboardInterrupt there was raised by the method.
    """
    _passing.discard(KeyboardInterrupt)


@contextmanager
def blamed_on_the_method(*unless: type[Exception]) -> Iterator[None]:
    """Run users' code, with its modules imported from source. Whatever it raises becomes a MethodError."""
    try:
        with from_source():
            yield
    except BaseException as error:
        if isinstance(error, (*_passing, *unless)):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        user_frames = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
        place = ""
        if user_frames:
            innermost = user_frames[-1]
            place = f" ({Path(innermost.filename).name}, line {innermost.lineno})"
        raise MethodError(_storable(f"it raised {summary(error)}{place}")) from error


def summary(error: BaseException) -> str:
    message = str(traceback.TracebackException.from_exception(error))  # which survives a broken __str__
    if not message:
        return _storable(type(error).__name__)
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[:_LONGEST_MESSAGE]}..."
    return _storable(f"{type(error).__name__}: {message}")


def _storable(text: str) -> str:
    """Escape what cannot be encoded. A file's name may hold bytes that are not text, and JSON refuses those."""
    return text.encode(errors="backslashreplace").decode()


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

        Store both in a spec, the digest in a field called `code`, so that editing the code trains the model again.
        """
        place, attribute = self._parts()
        name = self.name
        if place.endswith(".py"):
            file = (folder / place).resolve()
            if not file.is_file():
                raise BenchmarkError(f"there is no file {file}.")
            name = f"{file}:{attribute}" if attribute else str(file)
        forget_edited_code()
        files, _ = dependencies(OwnCode(name)._module())
        return name, digest(sorted((file.name, digest_as_run(file)) for file in files))

    def load(self) -> Any:
        """Import the object, or the module if no object is named."""
        _, attribute = self._parts()
        try:
            loaded = self._module()
            if attribute:
                for part in attribute.split("."):
                    loaded = getattr(loaded, part)
            return loaded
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
        """Split the name into the file or module, and the object's name, which may be empty."""
        if self.name.endswith(".py"):
            return self.name, ""
        place, _, attribute = self.name.rpartition(":")
        return place, attribute

    def _module(self) -> ModuleType:
        place, _ = self._parts()
        if place.endswith(".py"):
            return self.call(import_file, Path(place).resolve())
        return self.call(import_module, place)


def registered_name(kind: registry.Kind, name: str) -> str | None:
    """Return the `OwnCode` name of what another package registers under this name, or None for a built-in."""
    entry = registry.entries(kind).get(name)
    if entry is None or is_ours(entry.module):
        return None
    return f"{entry.module}:{entry.attr or ''}"


def registered_code(kind: registry.Kind, name: str) -> tuple[str, ...]:
    """Return the digest of the code that another package registers under this name, or nothing for a built-in."""
    outside = registered_name(kind, name)
    return () if outside is None else (_entry_digest(outside),)


@lru_cache
def _entry_digest(name: str) -> str:
    _, code_digest = OwnCode(name).pin(Path())
    return code_digest
