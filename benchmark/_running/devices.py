"""Which kind of device a run uses. Scores are cached by it, and answering from the cache imports no torch."""

import os
import platform
import re
import sys
from pathlib import Path

from .._core.digests import digest
from .._core.errors import BenchmarkError
from .._core.registry import installed_version
from .._core.store import Entry, Store


class _Choice(Entry):
    section = "index"
    kind: str
    words: str


def check_device(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise BenchmarkError(f"Unknown device {name!r}. Valid: auto, cpu, cuda, cuda:N, mps.")


def device_kind(name: str, store: Store) -> str:
    return automatic_choice(store).kind if name == "auto" else name.partition(":")[0]


def automatic_choice(store: Store) -> _Choice:
    machine = platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), sorted(map(str, Path("/dev").glob("nvidia*")))
    key = digest("device", machine, sys.prefix, installed_version("torch"))
    if (choice := store.read(_Choice, key)) is None:
        from .._training.runtime import best_device

        device, words = best_device()
        choice = _Choice(kind=device.type, words=words)
        if device.type != "cpu" or not machine[2]:  # a GPU that failed may only have been full
            store.write(key, choice)
    return choice


def best_kind() -> str:
    from .._training.runtime import pick_device

    return pick_device("auto").type
