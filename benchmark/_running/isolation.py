"""A child process that runs steps. It contains crashes and hangs; it is no security boundary.

Plain `subprocess`, because Dask's workers are daemonic and `multiprocessing` refuses to start in them.
The pipe carries pickles between our own two processes, never a file that a user supplies.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import cloudpickle

from .._core.errors import BenchmarkError, MethodError
from .._core.progress import Advance, Progress
from .steps import Step, Workplace
from .tuning import tune_process

T = TypeVar("T")
# -P keeps the working folder off the path until the parent's own path is in place.
_COMMAND = [
    sys.executable,
    "-P",
    "-c",
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from attribution_benchmark._running.isolation import serve; serve()",
]


class ChildProcess:
    def __init__(self, place: Workplace) -> None:
        self._progress = place.progress
        self._process = subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._messages: queue.Queue[Any] = queue.Queue()
        threading.Thread(target=_relay, args=(self._process.stdout, self._messages), daemon=True).start()
        self._send(sys.path)
        self._send((place.store, place.device))

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, step: Step[T], timeout: float | None) -> T:
        # By value where need be: a task's classes may come from a notebook.
        self._send(
            cloudpickle.dumps(step)
        )  # as bytes, since unpickling imports modules, which is the main thread's job
        deadline = None
        with ExitStack() as bars:
            while True:
                try:
                    message = self._messages.get(timeout=deadline and max(deadline - time.monotonic(), 0))
                except queue.Empty:
                    self.close()
                    raise MethodError(f"it did not finish within the timeout of {timeout:g} s") from None
                match message:
                    case None:
                        raise MethodError(f"its process ended ({_ending(self._process.wait())})")
                    case ("timed",):
                        deadline = timeout and time.monotonic() + timeout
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
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()  # type: ignore[union-attr]

    def _send(self, value: object) -> None:
        with suppress(BrokenPipeError):  # `run` reports the ending
            _write(self._process.stdin, value)


def serve() -> None:
    """The child's main loop."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    sys.stdin = Path(os.devnull).open()  # noqa: SIM115
    os.dup2(2, 1)  # what a method prints must not enter the pipe
    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    tune_process()
    store, device = pickle.load(requests)
    place = Workplace(store, device, _Forwarded(replies))
    steps: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        _relay(requests, steps)
        os._exit(0)  # the pipe closes when the parent dies, even by kill -9: stop at once, even in mid-step

    threading.Thread(target=listen, daemon=True).start()
    while (pickled := steps.get()) is not None:
        try:
            _write(replies, ("done", pickle.loads(pickled).run(place)))
        except (BenchmarkError, MethodError, OSError) as error:
            _write(replies, ("raised", error, traceback.format_exc()))


class _Forwarded(Progress):
    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__()
        self._replies = replies

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Advance]:
        _write(self._replies, ("bar", description, total))
        yield lambda amount: _write(self._replies, ("advance", amount))

    def note(self, message: str) -> None:
        _write(self._replies, ("note", message))

    def _method_starts(self) -> None:
        _write(self._replies, ("timed",))


def _write(pipe: Any, value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def _relay(pipe: IO[bytes], messages: queue.Queue[Any]) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(None)


def _ending(status: int) -> str:
    return f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
