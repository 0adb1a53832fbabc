"""What a step is, and what runs one. A step is a picklable value, and running it twice changes nothing."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import torch
from torch import nn

from .._base.errors import BenchmarkError
from .._base.progress import Progress
from .._contracts.task import Trial
from .._methods.reference import Reference
from .._store.cache import Store
from .devices import at_most_threads, pick_device, working_card
from .machine import is_small, usable_cores
from .open_trial import OpenTrial

Outcome = TypeVar("Outcome", covariant=True)


@dataclass(frozen=True)
class Runtime:
    """What belongs to the machine that runs a step, not to the step."""

    store: Store
    device: str
    progress: Progress
    threads: int | None = None
    """Its share of the cores, if other processes of the run have the rest."""
    card: int | None = None
    """The GPU to try first, where each process takes its own."""
    unbatched: set[object] = field(default_factory=set, compare=False)
    """The methods whose maps have been seen to depend on the batch. They need not be tested again."""
    unrepeatable: set[object] = field(default_factory=set, compare=False)
    """The methods that have been seen to give two different maps for one input."""
    audits: dict[object, Any] = field(default_factory=dict, compare=False)
    """What the audit of a user's method's cost found, on each kind of model."""
    trunks: dict[str, tuple[nn.Module, OpenTrial]] = field(default_factory=dict, compare=False)
    """The last backbone that was loaded, with its first head to be opened. Its other heads mostly come next."""
    chance_areas: dict[str, dict[int, tuple[float, float]]] = field(default_factory=dict, compare=False)
    """The chance-level areas under the deletion and insertion curves, by the trial's key and the input's index."""

    def pick_device(self, kind: str) -> torch.device:
        name = kind if self.device == "auto" else self.device
        if name == "cuda" and self.card is not None:
            name = working_card(self.card) or name
        return pick_device(name)

    def threads_for(self, trial: Trial, kind: str) -> AbstractContextManager[None]:
        """Return a context manager that limits torch's threads for this trial.

        A small model on a CPU gets one, so its results depend on neither the machine's cores nor the run's processes.
        """
        if kind == "cpu" and is_small(trial):
            return at_most_threads(1)
        return at_most_threads(self.threads or usable_cores())

    def threads_for_method(self, method: Reference, trial: Trial, kind: str) -> AbstractContextManager[None]:
        """A function of the caller's cannot be shared among processes, so it keeps their threads."""
        return nullcontext() if method.given is not None else self.threads_for(trial, kind)


class Step(Protocol[Outcome]):
    @property
    def method(self) -> Reference | None:
        """The method whose code it runs, if any."""

    def run(self, runtime: Runtime) -> Outcome: ...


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
        """Return the type of device that its steps run on, such as "cpu"."""

    def close(self) -> None: ...


def outcomes_of(executor: Executor, steps: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """Yield each step with its outcome, as it ends. For steps that run no method: a failure ends the run."""
    for position, outcome in executor.run(steps):
        if isinstance(outcome, Failure):
            raise BenchmarkError(f"Preparing {steps[position].title} failed: {outcome.reason}")
        yield steps[position], outcome
