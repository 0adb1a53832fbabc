"""A copy of the command's process, taken before any user's code runs, from which child processes are forked.

A child then starts in milliseconds, with torch and the tasks already imported. Only Linux can fork such a process
safely. Elsewhere, and when the benchmark is called from Python, each child is a new interpreter.

`multiprocessing` has a fork server too, but it imports everything a second time, and runs a user's script again.
"""

import gc
import json
import os
import signal
import socket
import sys
import threading
import traceback
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

import psutil

from . import supervisor

_server: socket.socket | None = None
_one_request_at_a_time = threading.Lock()


@contextmanager
def forking_after() -> Iterator[None]:
    """Start the server when the block ends. The block imports what children will need, and must not compute.

    Nothing starts if torch was imported earlier, since its threads or a GPU may be in use, and neither survives a fork.
    """
    global _server
    is_fresh = sys.platform == "linux" and "torch" not in sys.modules
    gc.disable()  # imports make many objects, and little garbage
    try:
        yield
        if is_fresh:
            import_module(".worker", __package__)
            gc.freeze()  # or else the collector's visits would make each process copy their pages
    finally:
        gc.enable()
    if is_fresh and threading.active_count() == 1:
        ours, theirs = socket.socketpair()
        command_id = os.getpid()
        with theirs:
            _fork(lambda: _serve(theirs, ours, command_id))
        _server = ours


def fork_worker(marker: str, requests: int, replies: int) -> psutil.Process | None:
    """Start a supervised worker on the two pipes, and return its supervisor. Return None if there is no server."""
    if _server is None:
        return None
    request = json.dumps({"marker": marker, "folder": os.getcwd(), "environment": dict(os.environ)})  # noqa: PTH109
    with _one_request_at_a_time:
        try:
            socket.send_fds(_server, [b"\0"], [requests, replies])
            _server.sendall(f"{request}\n".encode())
            with _server.makefile() as answers:
                return psutil.Process(int(answers.readline()))
        except (OSError, ValueError, psutil.Error):  # the server was killed
            return None


def _fork(child: Callable[[], object]) -> int:
    """Run `child` in a new process and a new session, out of the reach of Ctrl-C. Return the process's id."""
    sys.stdout.flush()
    sys.stderr.flush()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # OpenBLAS has threads, but can fork
        process_id = os.fork()
    if process_id == 0:
        _run_and_exit(child)
    return process_id


def _run_and_exit(child: Callable[[], object]) -> NoReturn:
    """Never return, since the callers are the command's."""
    status = 1
    try:
        os.setsid()
        child()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _serve(connection: socket.socket, commands_end: socket.socket, command_id: int) -> None:
    """Fork a supervisor for each request, until the command ends."""
    commands_end.close()
    # What a method prints goes to stderr, and whoever reads the command's output does not wait for this process.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system collects the supervisors that end
    sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv[:] = ["-c"]
    import_module(".worker", __package__).warm_up()
    while True:
        _, pipes, _, _ = socket.recv_fds(connection, 1, 2)
        if not pipes:
            return
        with connection.makefile() as lines:
            request = json.loads(lines.readline())
        os.chdir(request["folder"])
        os.environ.clear()
        os.environ.update(request["environment"])
        process_id = _fork(lambda: _supervise(connection, command_id, request["marker"], pipes))  # noqa: B023
        for pipe in pipes:
            os.close(pipe)
        connection.sendall(f"{process_id}\n".encode())


def _supervise(connection: socket.socket, command_id: int, marker: str, pipes: Sequence[int]) -> None:
    connection.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    requests, replies = pipes

    def work() -> None:
        supervisor.end_with_parent()
        os.environ[supervisor.MARKER] = marker
        os.set_inheritable(requests, False)
        os.set_inheritable(replies, False)
        import_module(".worker", __package__).serve_in_a_fork(os.fdopen(requests, "rb"), os.fdopen(replies, "wb"))

    supervisor.supervise(command_id, marker, lambda: psutil.Process(_fork(work)), replies)
