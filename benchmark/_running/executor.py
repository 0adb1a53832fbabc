"""Where steps run."""

import traceback
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from .._core.errors import MethodError
from .devices import device_kind
from .isolation import ChildProcess
from .steps import Step, Workplace

T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    """What a step gives when its method fails."""

    reason: str
    traceback: str = ""


class Executor(Protocol):
    def run(self, steps: Sequence[Step[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        """Yield each step's position and outcome as it ends. Closing the generator drops the rest."""

    def device_kind(self) -> str:
        """What its steps run on, such as "cpu"."""

    def close(self) -> None: ...


class LocalExecutor:
    """One step at a time. A user's method runs in a child process, so that a crash or a hang is its own."""

    def __init__(self, place: Workplace, timeout: float | None = None) -> None:
        self.place = place
        self.timeout = timeout
        self._child: ChildProcess | None = None
        self._child_hosts: object = None

    def run(self, steps: Sequence[Step[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        for position, step in enumerate(steps):
            yield position, self.run_one(step)

    def device_kind(self) -> str:
        return device_kind(self.place.device, self.place.store)

    def run_one(self, step: Step[T]) -> T | Failure:
        method = step.method
        try:
            if method is None or method.stays_here or (method.built_in and self.timeout is None):
                return step.run(self.place)
            # Two plugins never share a process: each may have its own utils.py.
            hosts = "built-ins" if method.built_in else (method.file, method.module, method.folder)
            if self._child is None or not self._child.alive or self._child_hosts != hosts:
                self.close()
                self._child, self._child_hosts = ChildProcess(self.place), hosts
            return self._child.run(step, self.timeout)
        except MethodError as error:
            return Failure(str(error), "".join(traceback.format_exception(error)))

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None
