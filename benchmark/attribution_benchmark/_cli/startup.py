"""The slow imports of a command that runs methods, made once for all of its processes."""

from collections.abc import Iterable
from typing import Any

from .._base import registry
from .._code.dependencies import is_ours
from .._engine.executors.fork_server import forking_after


def import_once(
    tasks: Iterable[str] | None = None,
    suite: str | None = None,
    methods: Iterable[str] | None = None,
    *,
    default_suite: bool = False,
    every_modality: bool = False,
) -> None:
    """Import the engine and these built-in tasks and methods, and start the fork server."""
    with forking_after():
        from .._engine import run  # noqa: F401
        from .._engine.plan.jobs import DEFAULT_SUITE

        task_names = [name.partition("@")[0] for name in tasks or ()]
        suites = [suite] if suite else []
        if default_suite and not (suites or task_names):
            suites = [DEFAULT_SUITE]
        for built_in in _load_built_in("suite", suites):
            task_names += built_in.tasks
        modalities = {task.modality for task in _load_built_in("task", task_names)}
        _load_built_in("modality", registry.entries("modality") if every_modality else modalities)
        _load_built_in("method", [text.partition("[")[0] for text in methods or ()])


def _load_built_in(kind: registry.Kind, names: Iterable[str]) -> list[Any]:
    """Load what this package registers under the names. Another package's code may do anything as it is imported."""
    entries = registry.entries(kind)
    return [entries[name].load() for name in names if name in entries and is_ours(entries[name].module)]
