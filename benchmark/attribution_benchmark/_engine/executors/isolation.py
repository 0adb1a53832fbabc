"""A child process that runs steps. It contains crashes and hangs; it is no security boundary.

It is forked, or else started by plain `subprocess`: `multiprocessing` refuses to start in Dask's daemonic workers,
and runs a user's script again. The pipe carries pickles between our own two processes, never a user's file.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from typing import IO, Any, TypeVar

import cloudpickle
import psutil

from ..._base.errors import BenchmarkError, MethodError
from ..step import Runtime, Step
from . import supervisor
from .fork_server import fork_worker
from .worker import send

T = TypeVar("T")
# The pipes move to private descriptors before anything is imported. What a method prints must not enter them, nor may
# its subprocesses read from them; and on Windows, a read of descriptor 0 blocks the import of NumPy.
_START = """
import os, pickle, sys
requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:], threads = pickle.load(requests)
if threads:
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
from attribution_benchmark._base.tuning import tune_process
tune_process()
from attribution_benchmark._engine.executors.worker import serve
serve(requests, replies)
"""
_PATIENCE = 120
_SILENCE = "A method has been silent for two minutes. If it may hang, --timeout S fails it after S seconds on a trial."
_PYTHON = [sys.executable, "-P"]  # keeps the working folder off the path
_APART_FROM_CTRL_C: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


class ChildProcess:
    def __init__(self, runtime: Runtime) -> None:
        self._progress = runtime.progress
        self._marker = uuid.uuid4().hex
        self._ended = False
        their_requests, requests = os.pipe()
        replies, their_replies = os.pipe()
        self._requests = os.fdopen(requests, "wb")
        try:
            forked = fork_worker(self._marker, their_requests, their_replies)
            self._supervisor = forked or _new_interpreter(self._marker, their_requests, their_replies)
        finally:
            os.close(their_requests)
            os.close(their_replies)
        self._messages: queue.Queue[Any] = queue.Queue()
        threading.Thread(target=_relay, args=(os.fdopen(replies, "rb"), self._messages), daemon=True).start()
        self._send((sys.path, runtime.threads))
        self._send((runtime.store, runtime.device, runtime.threads, runtime.card))

    @property
    def alive(self) -> bool:
        return not self._ended and supervisor.is_alive(self._supervisor)

    def run(self, step: Step[T], timeout: float | None) -> T:
        # By value where need be: a task's classes may come from a notebook.
        # As bytes, since unpickling imports modules, which is the main thread's job.
        try:
            pickled = cloudpickle.dumps(step)
        except (TypeError, pickle.PicklingError) as error:
            raise BenchmarkError(
                f"Your model or task cannot be sent to another process: {error}. Name the model as file.py:factory, "
                "or keep the run in this process: give methods as functions, and leave out jobs and timeout."
            ) from error
        self._send(pickled)
        deadline = None
        with ExitStack() as bars:
            while True:
                wait_seconds = max(deadline - time.monotonic(), 0) if deadline else _PATIENCE
                try:
                    message = self._messages.get(timeout=wait_seconds)
                except queue.Empty:
                    if not deadline:
                        if step.method:
                            self._progress.note_once(_SILENCE)
                        continue
                    self.close()
                    raise MethodError(f"it did not finish within the timeout of {timeout:g} s") from None
                match message:
                    case None | ("ended", _):
                        self.close()
                        ending = _ending(message[1]) if message else "for no known reason"
                        raise MethodError(f"its process ended ({ending})")
                    case ("timed",):
                        deadline = time.monotonic() + timeout if timeout else None
                    case ("bar", description, total):
                        bars.close()
                        advance = bars.enter_context(self._progress.bar(description, total))
                    case ("advance", amount):
                        advance(amount)
                    case ("note", text):
                        self._progress.note_once(text)
                    case ("done", outcome):
                        return outcome
                    case ("raised", error, trace):
                        error.add_note(trace)
                        raise error

    def close(self) -> None:
        self._ended = True
        while True:  # the supervisor may not have started the worker yet
            supervisor.end_descendants(self._supervisor, self._marker)
            with suppress(psutil.TimeoutExpired):
                self._supervisor.wait(0.2)
                break
        with suppress(OSError):
            self._requests.close()

    def _send(self, value: object) -> None:
        with suppress(OSError, ValueError):  # `run` reports the ending
            send(self._requests, value)


def _new_interpreter(marker: str, requests: int, replies: int) -> psutil.Process:
    """Start a supervised worker on the two pipes, and return its supervisor."""
    command = [*_PYTHON, supervisor.__file__, str(os.getpid()), marker, *_PYTHON, "-c", _START]
    return psutil.Popen(command, stdin=requests, stdout=replies, **_APART_FROM_CTRL_C)


def _relay(pipe: IO[bytes], messages: queue.Queue[Any]) -> None:
    # A worker that dies in mid-reply leaves bytes on which unpickling raises nearly anything.
    with pipe, suppress(Exception):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(None)


def _ending(status: int) -> str:
    names = {-member.value: member.name for member in signal.Signals}
    return f"killed by {names.get(status, -status)}" if status < 0 else f"exit status {status}"
