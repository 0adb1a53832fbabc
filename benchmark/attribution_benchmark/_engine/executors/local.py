"""Running steps one at a time on this machine, and choosing its device without importing torch."""

import platform
import re
import shutil
import sys
import traceback
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from ..._base.errors import BenchmarkError, MethodError, NotApplicable
from ..._base.files import digest
from ..._base.registry import installed_version
from ..._contracts.task import Trial
from ..._methods.reference import Reference
from ..._store.cache import Store
from ..._store.entries import Entry
from ..patches import own_patches
from ..runtime import best_device, pick_device, release_memory
from ..steps import Runtime, Step
from .isolation import ChildProcess


class _Choice(Entry):
    section = "index"
    kind: str
    words: str


def check_device(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise BenchmarkError(f"Unknown device {name!r}. Valid: auto, cpu, cuda, cuda:N, mps.")


def device_kind(name: str, store: Store) -> str:
    return automatic_choice(store).kind if name == "auto" else name.partition(":")[0]


def automatic_choice(store: Store) -> _Choice:
    """It is remembered only on a machine with no sign of a GPU, since a card may break, fill up or be changed."""
    signs = [
        *(file for name in ("nvidia*", "kfd", "dxg") for file in Path("/dev").glob(name)),
        shutil.which("nvidia-smi"),
    ]
    key = None if any(signs) else digest("no GPU", platform.node(), sys.prefix, installed_version("torch"))
    if not key or (choice := store.read(_Choice, key)) is None:
        device, words = best_device()
        choice = _Choice(kind=device.type, words=words)
        if key and device.type == "cpu":
            store.write(key, choice)
    return choice


def best_kind() -> str:
    return pick_device("auto").type


T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    """What a step gives when its method fails."""

    reason: str
    traceback: str = ""
    skipped: bool = False
    """Whether it turned out not to apply to the model, which is no fault."""


class Executor(Protocol):
    def shares_out(self, trial: Trial) -> bool:
        """Whether the models of such trials are prepared side by side."""

    def run(self, steps: Sequence[Step[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        """Yield each step's position and outcome as it ends. Closing the generator drops the rest."""

    def device_kind(self) -> str:
        """What its steps run on, such as "cpu"."""

    def close(self) -> None: ...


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
        return device_kind(self.runtime.device, self.runtime.store)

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
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            self.runtime.trunks.clear()
            release_memory()

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1][1].close()
