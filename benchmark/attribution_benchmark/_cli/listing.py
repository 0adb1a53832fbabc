"""The command `list`."""

import ast
import textwrap
from collections.abc import Mapping
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    everything: Annotated[bool, Option("--all", help="Also list the tasks that repeat experiments.")] = False,
    debug: options.Debug = False,
) -> None:
    """List methods, tasks, suites, manipulations, sources, modalities and metrics."""
    if what is not None and what not in _SECTIONS:
        raise BenchmarkError.unknown("list", what, _SECTIONS)
    sections = [what] if what else list(_SECTIONS)
    blocks = []
    for section in sections:
        for kind in _SECTIONS[section]:
            if kind == "task":
                blocks += _task_blocks(with_experiments=everything)
            else:
                blocks.append(_block(registry.plural(kind).capitalize(), _summaries(kind)))
    print("\n\n".join(blocks))


def _block(heading: str, summaries: Mapping[str, str]) -> str:
    indent = max(map(len, summaries), default=0) + 4
    lines = [heading]
    for name, summary in summaries.items():
        first = f"  {name}".ljust(indent)
        lines.append(
            textwrap.fill(summary, 110, initial_indent=first, subsequent_indent=" " * indent, break_on_hyphens=False)
        )
    return "\n".join(lines)


def _task_blocks(*, with_experiments: bool) -> list[str]:
    """Return a block for each suite, with the default one first; and then the tasks that are in none."""
    from .._engine.plan.jobs import DEFAULT_SUITE

    tasks = {name: entry.load() for name, entry in registry.entries("task").items()}
    suites = {name: entry.load() for name, entry in registry.entries("suite").items()}
    order = sorted(suites, key=lambda name: (name != DEFAULT_SUITE, suites[name].experiments, -len(suites[name].tasks)))
    groups = {}
    hidden = []
    for name in order:
        if with_experiments or not suites[name].experiments:
            groups[f"Tasks of the suite {name}. {suites[name].description}"] = list(suites[name].tasks)
        else:
            hidden.append(name)
    in_a_suite: set[str] = set()
    for suite in suites.values():
        in_a_suite.update(suite.tasks)
    others = [name for name in tasks if name not in in_a_suite]
    groups["Tasks on your own data"] = [name for name in others if tasks[name].own_data]
    groups["Other tasks"] = [name for name in others if not tasks[name].own_data]

    summaries = {name: f"{task.description} (source: {' or '.join(task.sources)})" for name, task in tasks.items()}
    blocks = []
    for heading, names in groups.items():
        if names:
            blocks.append(_block(heading, {name: summaries.get(name, "Not installed") for name in names}))
    if hidden:
        blocks.append(f"`benchmark list tasks --all` adds the experiments of the suites {', '.join(hidden)}.")
    return blocks


def _summaries(kind: registry.Kind) -> dict[str, str]:
    if kind != "metric":
        return {name: _summary(kind, entry) for name, entry in registry.entries(kind).items()}
    from .._scores.metric_lookup import registered_info, standard_infos

    standard = {name: info.legend for name, info in standard_infos().items() if info.legend}
    registered = {name: registered_info(name).legend or "" for name in registry.entries(kind)}
    return standard | registered


def _summary(kind: registry.Kind, entry: EntryPoint) -> str:
    if kind == "suite":
        suite = entry.load()
        return f"{suite.description}: {', '.join(suite.tasks)}"
    text = entry.load().__doc__ if kind in ("source", "modality") else _docstring(entry)
    return (text or entry.value).strip().splitlines()[0]


def _docstring(entry: EntryPoint) -> str | None:
    """Read an entry point's docstring from its source, so that listing a plugin runs none of its code."""
    parts = entry.module.split(".")
    try:
        spec = find_spec(parts[0])
        for part in parts[1:]:
            if spec is None:
                return None
            spec = PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        if spec is None or not spec.origin:
            return None
        tree = ast.parse(Path(spec.origin).read_bytes())
    except (ImportError, OSError, SyntaxError, ValueError):
        return None
    name = entry.attr or "explain"
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            return ast.get_docstring(node)
    return None
