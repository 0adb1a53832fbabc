"""Tuning of memory management, for processes that are ours."""

import atexit
import ctypes
import gc
import platform

# The numbers of mallopt's parameters, from glibc's malloc.h.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def tune_process() -> None:
    # glibc returns each large tensor to the kernel, and every training step then pays for page faults.
    if platform.system() == "Linux":
        libc = ctypes.CDLL(None)
        if hasattr(libc, "mallopt"):
            libc.mallopt(_TRIM_THRESHOLD, 256 << 20)
            libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
    # The collector spends seconds walking the objects of torch and its kin, during a run and again at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def collect_rarely() -> None:
    """For a command that parses many files and runs no model. What it makes is freed without the collector."""
    gc.set_threshold(50 * _OBJECTS_BETWEEN_COLLECTIONS)
