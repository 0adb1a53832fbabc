"""Where units run."""

import traceback
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from .._core.errors import MethodError
from .isolation import ChildProcess
from .units import Unit, Workplace

T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    """What a unit gives when its method fails."""

    reason: str
    traceback: str = ""


class Executor(Protocol):
    def run(self, units: Sequence[Unit[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        """Yield each unit's position and outcome as it ends. Closing the generator drops the rest."""

    def close(self) -> None: ...


class LocalExecutor:
    """One unit at a time. A user's method runs in a child process, so that a crash or a hang is its own."""

    def __init__(self, place: Workplace, timeout: float | None = None) -> None:
        self.place = place
        self.timeout = timeout
        self._child: ChildProcess | None = None
        self._child_hosts: object = None

    def run(self, units: Sequence[Unit[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        for position, unit in enumerate(units):
            yield position, self.run_one(unit)

    def run_one(self, unit: Unit[T]) -> T | Failure:
        method = unit.method
        try:
            if method is None or method.given is not None or (method.built_in and self.timeout is None):
                return unit.run(self.place)
            # Two plugins never share a process: each may have its own utils.py.
            hosts = "built-ins" if method.built_in else (method.file, method.module, method.folder)
            if self._child is None or not self._child.alive or self._child_hosts != hosts:
                self.close()
                self._child, self._child_hosts = ChildProcess(self.place), hosts
            return self._child.run(unit, self.timeout)
        except MethodError as error:
            return Failure(str(error), "".join(traceback.format_exception(error)))

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None
