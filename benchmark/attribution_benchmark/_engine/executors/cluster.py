"""Dask as the executor, for several machines."""

import threading
import warnings
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from distributed import Client, KilledWorker, as_completed

from ..._base.errors import BenchmarkError
from ..._base.progress import Progress
from ..._base.registry import DISTRIBUTION, installed_version
from ..._base.tuning import tune_process
from ..._contracts.task import Trial
from ..._store.cache import Store
from ..certify.steps import Establish
from ..devices import device_kind
from ..score.steps import ScoreTrial
from ..step import Failure, Runtime, Step
from ..train.steps import Train
from .local import LocalExecutor
from .payloads import Lacking, Payload, pack, unpack, with_extras

T = TypeVar("T")


@dataclass(frozen=True)
class _WorkerSettings:
    device: str
    timeout: float | None
    version: str | None


class DaskExecutor:
    def __init__(self, local: LocalExecutor, scheduler: str) -> None:
        self._local = local
        self._scheduler = scheduler
        self._stack = ExitStack()
        self._client: Any = None
        self._settings = _WorkerSettings(local.runtime.device, local.timeout, installed_version(DISTRIBUTION))

    def shares_out(self, trial: Trial) -> bool:
        return True

    def run(self, steps: Sequence[Step[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        remote: list[Any] = [step for step in steps if _can_run_remotely(step)]
        if not steps or len(remote) < len(steps):
            yield from self._local.run(steps)
            return
        store = self._local.runtime.store
        waiting = {}
        finishing = as_completed(loop=self._connected().loop)

        def submit(position: int, payload: Payload) -> None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                future = self._connected().submit(_work, payload, self._settings, pure=False)
            waiting[future] = (position, payload)
            finishing.add(future)

        try:
            for position, step in enumerate(remote):
                submit(position, pack(step))
            with self._local.runtime.progress.bar("Waiting for workers", len(steps)) as advance:
                for future in finishing:
                    position, payload = waiting.pop(future)
                    try:
                        outcome, weights, notes = future.result()
                    except KilledWorker:
                        outcome = Failure("every worker that ran it died")
                        weights, notes = [], []
                    if isinstance(outcome, Lacking):
                        submit(position, with_extras(payload, outcome.digests, store))
                        continue
                    for content in weights:
                        store.write_weights(content)
                    for note in notes:
                        self._local.runtime.progress.note_once(note)
                    advance(1)
                    yield position, outcome
        finally:
            if waiting:
                self._client.cancel(list(waiting))

    def device_kind(self) -> str:
        if self._settings.device != "auto":
            return self._local.device_kind()
        return self._connected().submit(device_kind, pure=False).result()

    def close(self) -> None:
        self._stack.close()
        self._local.close()

    def _connected(self) -> Any:
        """Return the client. It connects only once there is work, so that the cache answers without a cluster."""
        if self._client is None:
            try:
                self._client = self._stack.enter_context(Client(self._scheduler, timeout=15, set_as_default=False))
            except (OSError, ValueError) as error:
                raise BenchmarkError(f"No Dask scheduler answers at {self._scheduler}: {error}") from error
            if not self._client.nthreads():
                self._local.runtime.progress.note(f"The scheduler at {self._scheduler} has no workers yet; waiting.")
        return self._client


def _can_run_remotely(step: Step[Any]) -> bool:
    # Describing a method reads the client's files, and a callable lives in the client's process.
    if isinstance(step, Train | Establish):
        return True
    return isinstance(step, ScoreTrial) and not step.method.stays_here


class _Collected(Progress):
    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []

    def note(self, message: str) -> None:
        self.notes.append(message)


# Seeds are global to a process, so even a worker with several threads runs one step at a time.
_one_at_a_time = threading.Lock()
_current: dict[_WorkerSettings, LocalExecutor] = {}
_progress = _Collected()


def _work(payload: Payload, settings: _WorkerSettings) -> tuple[Any, list[bytes], list[str]]:
    """Run a step on a worker. Return the outcome, any weights that the client lacks, and the notes for the user."""
    version = installed_version(DISTRIBUTION)
    if version != settings.version:
        raise BenchmarkError(f"A worker has {DISTRIBUTION} {version}, and the client {settings.version}.")
    with _one_at_a_time:
        executor = _executor_for(settings)
        store = executor.runtime.store
        step = unpack(payload, store)
        if isinstance(step, Lacking):
            return step, [], []
        outcome: Any = executor.run_one(step)
        new = outcome.all_weights() if isinstance(step, Train) else ()
        notes = _progress.notes
        _progress.notes = []
        return outcome, [store.require_weights(weights) for weights in new], notes


def _executor_for(settings: _WorkerSettings) -> LocalExecutor:
    if settings not in _current:
        while _current:
            _, executor = _current.popitem()
            executor.close()
        tune_process()
        _current[settings] = LocalExecutor(Runtime(Store(), settings.device, _progress), settings.timeout)
    return _current[settings]
