import ast
import textwrap
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument

from .._base import registry
from .._base.errors import BenchmarkError
from . import options

_SECTIONS: dict[str, tuple[registry.Kind, ...]] = {
    "methods": ("method", "control"),
    "tasks": ("task",),
    "suites": ("suite",),
    "manipulations": ("manipulation",),
    "sources": ("source",),
    "modalities": ("modality",),
    "metrics": ("metric",),
}


def list_names(
    what: Annotated[str | None, Argument(metavar=f"[{'|'.join(_SECTIONS)}]", show_default=False)] = None,
    debug: options.Debug = False,
) -> None:
    """List methods, tasks, suites, manipulations, sources, modalities and metrics."""
    if what is not None and what not in _SECTIONS:
        raise BenchmarkError.unknown("list", what, _SECTIONS)
    blocks = []
    for kind in (kind for section in ([what] if what else _SECTIONS) for kind in _SECTIONS[section]):
        summaries = _summaries(kind)
        width = max(map(len, summaries), default=0) + 4
        lines = [
            textwrap.fill(
                summary,
                110,
                initial_indent=f"  {name}".ljust(width),
                subsequent_indent=" " * width,
                break_on_hyphens=False,
            )
            for name, summary in summaries.items()
        ]
        blocks.append("\n".join([registry.plural(kind).capitalize(), *lines]))
    print("\n\n".join(blocks))


def _summaries(kind: registry.Kind) -> dict[str, str]:
    if kind != "metric":
        return {name: _summary(kind, entry) for name, entry in registry.entries(kind).items()}
    from .._scores.metric_lookup import registered_info, standard_infos

    standard = {name: info.legend for name, info in standard_infos().items() if info.legend}
    return standard | {name: registered_info(name).legend or "" for name in registry.entries(kind)}


def _summary(kind: registry.Kind, entry: EntryPoint) -> str:
    if kind == "task":
        task = entry.load()
        return f"{task.description} (source: {' or '.join(task.sources)})"
    if kind == "suite":
        suite = entry.load()
        return f"{suite.description}: {', '.join(suite.tasks)}"
    text = entry.load().__doc__ if kind in ("source", "modality") else _docstring(entry)
    return (text or entry.value).strip().splitlines()[0]


def _docstring(entry: EntryPoint) -> str | None:
    """Read it from the source, so that listing a plugin runs none of its code."""
    parts = entry.module.split(".")
    try:
        spec = find_spec(parts[0])
        for part in parts[1:]:
            spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        tree = ast.parse(Path(spec.origin).read_bytes()) if spec and spec.origin else None
    except (ImportError, OSError, SyntaxError, ValueError):
        return None
    for node in tree.body if tree else ():
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == (entry.attr or "explain"):
            return ast.get_docstring(node)
    return None
