"""Names, resolved through entry points. Built-ins register as any other package does."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points, version
from typing import Any, Literal

from .errors import BenchmarkError

Kind = Literal[
    "method",
    "control",
    "manipulation",
    "source",
    "dataset",
    "task",
    "suite",
    "modality",
    "metric",
    "band",
    "model_folder",
    "score_folder",
]
DISTRIBUTION = "attribution-benchmark"
BUILT_IN_METHODS = "attribution_methods."


@cache
def _installed() -> Any:
    return entry_points()


def plural(kind: Kind) -> str:
    return "modalities" if kind == "modality" else f"{kind}s"


@cache
def entries(kind: Kind) -> dict[str, EntryPoint]:
    group: EntryPoints = _installed().select(group=f"attribution_benchmark.{plural(kind)}")
    by_name: dict[str, EntryPoint] = {}
    for entry in group:
        first = by_name.setdefault(entry.name, entry)
        if first.value != entry.value:
            raise BenchmarkError(
                f"Two installed packages register the {kind} {entry.name!r}: "
                f"{first.value} and {entry.value}. Rename or uninstall one."
            )
    return by_name


def is_built_in(method: str) -> bool:
    """Return whether this package registers a method or a control of that name."""
    entry = entries("method").get(method) or entries("control").get(method)
    return entry is not None and entry.module.startswith(BUILT_IN_METHODS)


def load(kind: Kind, name: str) -> Any:
    registered = entries(kind)
    if name not in registered:
        raise BenchmarkError.unknown(kind, name, registered)
    return registered[name].load()


@cache
def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except ModuleNotFoundError:
        return None
