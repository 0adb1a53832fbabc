"""The process between the command and a plugin's worker. When either ends, it ends all that the worker started.

A thread in the worker could not do this, since a method may hold the interpreter's lock for good. Without a fork
server this file is run as a script, so it imports nothing of the package.
"""

import contextlib
import ctypes
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable

import psutil

MARKER = "BENCHMARK_WORKER"
"""Set in a worker's environment. It finds the descendants whose parents have died, on any system."""
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1
_ADOPT_ORPHANS, _SIGNAL_AT_PARENTS_END = 36, 1  # Linux's PR_SET_CHILD_SUBREAPER and PR_SET_PDEATHSIG


def end_descendants(root: psutil.Process, marker: str) -> None:
    """End the descendants of `root`, and the processes that carry the marker.

    Ask first, so that multiprocessing's tracker can free what they leave. Repeat, since one may be forking.
    """
    polite = True
    while True:
        descendants = {*_children(root), *_marked(marker)} - {root}
        alive = [process for process in descendants if is_alive(process)]
        reached = [process for process in alive if _signal(process, polite)]
        if not reached:
            return
        waited = 0.0
        while waited < _GRACE_SECONDS and any(is_alive(process) for process in reached):
            time.sleep(_POLL_SECONDS / 5)
            waited += _POLL_SECONDS / 5
        polite = False


def _children(root: psutil.Process) -> list[psutil.Process]:
    try:
        return root.children(recursive=True)
    except psutil.Error:
        return []


def _marked(marker: str) -> list[psutil.Process]:
    marked = []
    for process in psutil.process_iter(["environ"]):
        environment = process.info["environ"] or {}
        if environment.get(MARKER) == marker:
            marked.append(process)
    return marked


def _signal(process: psutil.Process, polite: bool) -> bool:
    try:
        if polite:
            process.terminate()
        else:
            process.kill()
    except psutil.Error:
        return False
    return True


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def end_with_parent() -> None:
    """Have Linux kill this process if its supervisor is killed. A forked process does not show the marker."""
    ctypes.CDLL(None).prctl(_SIGNAL_AT_PARENTS_END, int(signal.SIGKILL), 0, 0, 0)


def supervise(command_id: int, marker: str, start_worker: Callable[[], psutil.Process], replies: int) -> None:
    """Run the worker until it or the command ends, and then end all that it started.

    The worker's exit status follows its last reply, on the same descriptor.
    """
    if sys.platform == "linux":  # so that even a daemon with an environment of its own stays our descendant
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
    command = psutil.Process(command_id)
    worker = start_worker()
    while is_alive(worker) and is_alive(command):
        time.sleep(_POLL_SECONDS)
    end_descendants(psutil.Process(), marker)
    with contextlib.suppress(OSError):
        os.write(replies, pickle.dumps(("ended", int(worker.wait()))))
        while sys.platform == "linux":  # collect the adopted, until there are none
            os.wait()


def _main(command_id: str, marker: str, *worker_command: str) -> None:
    def start_worker() -> psutil.Process:
        environment = os.environ | {MARKER: marker}
        return psutil.Popen(worker_command, stdin=sys.stdin, stdout=sys.stdout, env=environment, start_new_session=True)

    supervise(int(command_id), marker, start_worker, replies=1)


if __name__ == "__main__":
    _main(*sys.argv[1:])
