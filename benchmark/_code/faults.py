"""Turning whatever a method raises into a failure of that method alone."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._core.errors import MethodError
from .importing import from_source

_NOT_THE_USERS = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<")


@contextmanager
def blamed_on_the_method(*unless: type[Exception]) -> Iterator[None]:
    """All users' code runs inside this, which also imports their modules from source."""
    try:
        with from_source():
            yield
    except (Exception, SystemExit) as error:
        if isinstance(error, (MethodError, *unless)):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise MethodError(f"it raised {type(error).__name__}: {error}{place}") from error
