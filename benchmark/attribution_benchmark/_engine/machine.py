"""How much of this machine a run may use, and how much of it one model can use well."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import joblib
import psutil

from .._contracts.model import Recipe
from .._contracts.task import Trial

_BYTES_A_PROCESS = 2 << 30
_SMALL_MEGABYTES = 10
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def is_small(trial: Trial) -> bool:
    """Whether the trial's model is small enough to run on one thread.

    More threads gain such a model little, and spin while they wait for each other.
    """
    return isinstance(trial.recipe, Recipe) and trial.recipe.cost(trial.data).megabytes <= _SMALL_MEGABYTES


@cache
def usable_cores() -> int:
    """Return the number of cores that a run may use.

    joblib respects a container's quota and the process's affinity. OMP_NUM_THREADS is the usual way to ask for less.
    """
    cores = joblib.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if not asked.isdecimal():
        return cores
    return min(cores, max(int(asked), 1))


def usable_processes() -> int:
    memory = psutil.virtual_memory().available
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or one with no limit
            memory = min(memory, int(Path(limit).read_text()))
    return max(min(usable_cores(), memory // _BYTES_A_PROCESS), 1)
