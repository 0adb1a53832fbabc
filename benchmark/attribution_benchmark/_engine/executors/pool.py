"""Sharing steps out among several processes on this machine."""

import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

from ..._contracts.task import Trial
from ..._store.keys import own_classes
from ..certify.steps import Establish
from ..machine import is_small, usable_cores, usable_processes
from ..score.steps import ScoreTrial
from ..step import Failure, Runtime, Step
from ..train.steps import Train
from .local import LocalExecutor

T = TypeVar("T")
_GRACE_SECONDS = 1


class ProcessPool:
    """Each *lane* is a thread that hands steps to a child process. Meanwhile this process runs none itself."""

    def __init__(self, runtime: Runtime, timeout: float | None, jobs: int | None) -> None:
        """With no number of jobs, only small models on a CPU are shared out."""
        self._runtime = runtime
        self._timeout = timeout
        self._jobs = jobs
        self._lanes = [self._lane(0) if jobs else LocalExecutor(runtime, timeout)]
        self.has_much_work = False
        """Whether our own code has enough to repay the imports of new processes. A user's method needs one anyway."""

    def shares_out(self, trial: Trial) -> bool:
        return self._suits(trial) and (self.has_much_work or self._jobs is not None)

    def run(self, steps: Sequence[Step[T]]) -> Generator[tuple[int, T | Failure], None, None]:
        if not steps or not all(self._takes(step) for step in steps):
            yield from self._lanes[0].run(steps)
            return
        count = min(self._size, len(steps))
        self._lanes += [self._lane(number) for number in range(len(self._lanes), count)]
        wave = _Wave(steps, self._lanes[:count])
        progress = self._runtime.progress
        bar = nullcontext(lambda _: None) if steps[0].method else progress.bar("Preparing models", len(steps))
        try:
            with bar as advance:
                wave.start()
                for _ in steps:
                    finished = wave.next_outcome()
                    advance(1)
                    yield finished
        finally:
            wave.stop()

    def device_kind(self) -> str:
        return self._lanes[0].device_kind()

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()

    @cached_property
    def _size(self) -> int:
        if self._jobs:
            return self._jobs
        return usable_processes() if self.device_kind() == "cpu" else 1

    def _suits(self, trial: Trial) -> bool:
        if self._size <= 1:
            return False
        if self._jobs is not None:
            return True
        # A user's own class may hold what cannot be sent to another process.
        return is_small(trial) and not own_classes(trial)

    def _takes(self, step: Step[Any]) -> bool:
        if isinstance(step, Train | Establish):
            return self.shares_out(step.trial)
        if not isinstance(step, ScoreTrial) or step.method.stays_here:
            return False
        if step.method.built_in:
            return self.shares_out(step.trial)
        # Copies of a user's method may overwrite each other's files, so they need the author's or the user's word.
        return self._suits(step.trial) and (step.description.parallel or self._jobs is not None)

    def _lane(self, number: int) -> LocalExecutor:
        threads = max(usable_cores() // self._jobs, 1) if self._jobs else 1
        card = number if self._size > 1 else None
        return LocalExecutor(replace(self._runtime, threads=threads, card=card, trunks={}), self._timeout)


class _Wave:
    """Runs some steps on several lanes.

    Neighbouring steps share a backbone, so each lane gets a consecutive stretch, and then helps at another's end.
    """

    def __init__(self, steps: Sequence[Step[Any]], lanes: Sequence[LocalExecutor]) -> None:
        self._steps = steps
        self._lanes = lanes
        self._lock = threading.Lock()
        ends = [len(steps) * number // len(lanes) for number in range(len(lanes) + 1)]
        self._stretches = [deque(range(start, end)) for start, end in pairwise(ends)]
        self._finished: queue.Queue[tuple[int, Any]] = queue.Queue()
        self._threads = [threading.Thread(target=self._work, args=(lane,), daemon=True) for lane in range(len(lanes))]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def next_outcome(self) -> tuple[int, Any]:
        position, outcome = self._finished.get()
        if isinstance(outcome, BaseException):
            raise outcome
        return position, outcome

    def stop(self) -> None:
        """Drop the steps that have not started, and end those that are running.

        A step that is nearly done may end by itself, which saves starting its process again.
        """
        with self._lock:
            for stretch in self._stretches:
                stretch.clear()
        deadline = time.monotonic() + _GRACE_SECONDS
        for lane, thread in zip(self._lanes, self._threads, strict=True):
            while thread.is_alive():
                thread.join(0.05)
                if thread.is_alive() and time.monotonic() > deadline:
                    lane.close()

    def _work(self, lane: int) -> None:
        while (position := self._next_for(lane)) is not None:
            try:
                outcome = self._lanes[lane].run_one(self._steps[position], apart=True)
                self._finished.put((position, outcome))
            except BaseException as error:  # it is raised again in the main thread
                self._finished.put((position, error))

    def _next_for(self, lane: int) -> int | None:
        with self._lock:
            stretch = self._stretches[lane]
            if stretch:
                return stretch.popleft()
            longest = max(self._stretches, key=len)
            return longest.pop() if longest else None
