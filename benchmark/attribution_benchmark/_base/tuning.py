"""Tuning of memory management, for processes that are ours."""

import atexit
import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def tune_process() -> None:
    # glibc returns each large tensor to the kernel, and every training step then pays for page faults.
    if platform.system() == "Linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_TRIM_THRESHOLD, 256 << 20)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
    # The collector spends seconds walking the objects of torch and its kin, during a run and again at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
