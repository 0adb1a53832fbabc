"""Running steps one at a time on this machine."""

import traceback
from collections.abc import Generator, Sequence

import torch

from ..._base.errors import MethodError, NotApplicable
from ..._contracts.task import Trial
from ..._methods.reference import Reference
from ..devices import device_kind, release_memory
from ..explain.patches import own_patches
from ..step import Failure, Runtime, Step, T
from .isolation import ChildProcess


class LocalExecutor:
    """One step at a time. A user's method runs in a child process, so that a crash or a hang is its own."""

    def __init__(self, runtime: Runtime, timeout: float | None = None) -> None:
        self.runtime = runtime
        self.timeout = timeout
        self._children: dict[bool, tuple[object, ChildProcess]] = {}
        """By whether it runs our own code: what it hosts, and the process."""

    def shares_out(self, trial: Trial) -> bool:
        return False

    def run(self, steps: Sequence[Step[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        for position, step in enumerate(steps):
            yield position, self.run_one(step)

    def device_kind(self) -> str:
        return device_kind(self.runtime.device)

    def run_one(self, step: Step[T], *, apart: bool = False) -> T | Failure:
        """With `apart`, our own code runs in a child process too."""
        method = step.method
        try:
            if method is not None and method.given is not None:
                with own_patches(method.given):
                    return step.run(self.runtime)
            ours = method is None or (method.built_in and self.timeout is None)
            if (ours and not apart) or (method is not None and method.stays_here):
                return step.run(self.runtime)
            child = self._child_for(method)
            self._make_room()
            return child.run(step, self.timeout)
        except NotApplicable as error:
            return Failure(str(error), skipped=True)
        except MethodError as error:
            return Failure(str(error), "".join(traceback.format_exception(error)))

    def _child_for(self, method: Reference | None) -> ChildProcess:
        """Two users' methods never share one, even from one file: either may patch a library, or keep some state."""
        guest = None if method is None or method.built_in else (method, method.parameters, method.folder)
        hosted, child = self._children.get(guest is None, (None, None))
        if child is None or not child.alive or hosted != guest:
            if child is not None:
                child.close()
            child = ChildProcess(self.runtime)
            self._children[guest is None] = guest, child
        return child

    def _make_room(self) -> None:
        """This process would otherwise keep, of the GPU's memory, all that it has ever used."""
        if torch.cuda.is_initialized():
            self.runtime.trunks.clear()
            release_memory()

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1][1].close()
