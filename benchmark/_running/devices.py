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


def check_device(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise BenchmarkError(f"Unknown device {name!r}. Valid: auto, cpu, cuda, cuda:N.")


def device_kind(name: str, store: Store) -> str:
    if name != "auto":
        return name.partition(":")[0]
    machine = platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), sorted(map(str, Path("/dev").glob("nvidia*")))
    key = digest("device", machine, sys.prefix, installed_version("torch"))
    if (choice := store.read(_Choice, key)) is None:
        store.write(key, choice := _Choice(kind=best_kind()))
    return choice.kind


def best_kind() -> str:
    from .._training.runtime import pick_device

    return pick_device("auto").type
