"""Turning whatever a method raises into a failure of that method alone."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._core.errors import MethodError
from .importing import from_source

_NOT_THE_USERS = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<")
_LONGEST_MESSAGE = 1000
_passing: set[type[BaseException]] = {MethodError, KeyboardInterrupt}


def count_interrupts_as_failures() -> None:
    """For a worker: Ctrl-C never reaches it, so a KeyboardInterrupt there is the method's own doing."""
    _passing.discard(KeyboardInterrupt)


@contextmanager
def blamed_on_the_method(*unless: type[Exception]) -> Iterator[None]:
    """All users' code runs inside this, which also imports their modules from source."""
    try:
        with from_source():
            yield
    except BaseException as error:
        if isinstance(error, (*_passing, *unless)):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise MethodError(_storable(f"it raised {summary(error)}{place}")) from error


def summary(error: BaseException) -> str:
    message = str(traceback.TracebackException.from_exception(error))  # which survives a broken __str__
    shortened = message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}..."
    return _storable(f"{type(error).__name__}: {shortened}" if message else type(error).__name__)


def _storable(text: str) -> str:
    """A file's name may hold bytes that are not text, and JSON refuses those."""
    return text.encode(errors="backslashreplace").decode()
