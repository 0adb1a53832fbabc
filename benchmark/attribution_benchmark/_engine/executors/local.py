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
    """Runs one step at a time. A user's method runs in a child process, so that a crash or a hang is its own."""

    def __init__(self, runtime: Runtime, timeout: float | None = None) -> None:
        self.runtime = runtime
        self.timeout = timeout
        self._children: dict[bool, tuple[object, ChildProcess]] = {}
        """Each child process with the method that it hosts, by whether it runs our own code."""

    def shares_out(self, trial: Trial) -> bool:
        return False

    def run(self, steps: Sequence[Step[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        for position, step in enumerate(steps):
            yield position, self.run_one(step)

    def device_kind(self) -> str:
        return device_kind(self.runtime.device)

    def run_one(self, step: Step[T], *, apart: bool = False) -> T | Failure:
        """Run a step, and return its outcome. With `apart`, our own code runs in a child process too."""
        method = step.method
        try:
            if method is not None and method.given is not None:
                with own_patches(method.given):
                    return step.run(self.runtime)
            ours = method is None or (method.built_in and self.timeout is None)
            if ours and not apart:
                return step.run(self.runtime)
            if method is not None and method.stays_here:
                return step.run(self.runtime)
            child = self._child_for(method)
            self._make_room()
            return child.run(step, self.timeout)
        except NotApplicable as error:
            return Failure(str(error), skipped=True)
        except MethodError as error:
            return Failure(str(error), "".join(traceback.format_exception(error)))

    def _child_for(self, method: Reference | None) -> ChildProcess:
        """Return the child process for this method, and start it if need be.

        Two users' methods never share one, even from one file: either may patch a library, or keep some state.
        """
        if method is None or method.built_in:
            guest = None
        else:
            guest = (method, method.parameters, method.folder)
        runs_our_code = guest is None
        hosted, child = self._children.get(runs_our_code, (None, None))
        if child is None or not child.alive or hosted != guest:
            if child is not None:
                child.close()
            child = ChildProcess(self.runtime)
            self._children[runs_our_code] = guest, child
        return child

    def _make_room(self) -> None:
        """Free GPU memory for the child. This process would otherwise keep all that it has ever used."""
        if torch.cuda.is_initialized():
            self.runtime.trunks.clear()
            release_memory()

    def close(self) -> None:
        while self._children:
            _, (_, child) = self._children.popitem()
            child.close()
