"""The main loop of the process in which a user's method runs."""

import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ..._base.errors import BenchmarkError, MethodError
from ..._base.progress import Advance, Progress
from ..._code import own as faults
from ..._code.dependencies import loaded_libraries
from ..step import Runtime


def warm_up() -> None:
    """In the fork server, do once what every worker would do. The command meanwhile plans its run."""
    loaded_libraries()


def serve_in_a_fork(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Give a forked process what a new interpreter would start with, and serve."""
    sys.path[:], threads = pickle.load(requests)
    if threads:
        os.environ.update({f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")})
        threadpool_limits(threads)
        torch.set_num_threads(threads)
    np.random.seed()
    torch.default_generator.seed()
    serve(requests, replies)


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    sys.stdout = sys.stderr
    faults.count_interrupts_as_failures()
    store, device, threads, card = pickle.load(requests)
    runtime = Runtime(store, device, _Forwarded(replies), threads, card)
    process_id = os.getpid()
    with suppress(EOFError, BrokenPipeError):
        while True:
            reply = _outcome(pickle.load(requests), runtime)
            if os.getpid() != process_id:  # a method forked, and its copy came back here
                os._exit(0)
            send(replies, reply)


def _outcome(pickled: bytes, runtime: Runtime) -> tuple[Any, ...]:
    try:
        return "done", pickle.loads(pickled).run(runtime)
    except (BenchmarkError, MethodError, OSError) as error:
        return "raised", error, traceback.format_exc()
    except Exception as error:  # a method may change what the engine relies on, such as torch's default type
        return (
            "raised",
            MethodError(f"its process raised {faults.summary(error)} outside the method"),
            traceback.format_exc(),
        )


class _Forwarded(Progress):
    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__()
        self._replies = replies
        self._process_id = os.getpid()

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Advance]:
        self._send("bar", description, total)
        yield lambda amount: self._send("advance", amount)

    def note(self, message: str) -> None:
        self._send("note", message)

    def _method_starts(self) -> None:
        self._send("timed")

    def _send(self, *message: object) -> None:
        if os.getpid() == self._process_id:
            send(self._replies, message)


def send(pipe: Any, value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()
