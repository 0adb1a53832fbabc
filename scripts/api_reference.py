"""The Python reference, from the docstrings of the public modules. docs/conf.py writes it when the manual is built."""

import inspect
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import griffe

MODULES = (
    "",
    ".data",
    ".models",
    ".truth",
    ".protocol",
    ".metrics",
    ".testing",
    ".manipulations.image",
    ".manipulations.text",
    ".manipulations.arrays",
    ".tasks.causal",
)
_HEAD = """\
# Python reference

Everything on this page keeps working in every later release. Any module whose name starts with an underscore is
private, and so are the packages `attribution_methods`, `attribution_manipulations` and `attribution_tasks`.
[Extending the benchmark](extending.md) shows these parts at work. `python scripts/api_reference.py` writes this page
from the docstrings."""
_CONSTANTS = {
    "CAPABILITIES": "What a model may provide, and a method require, with the words that a skip uses for each.",
    "SPLIT_NAMES": "The usual names of splits in datasets, such as `dev`, each with the split that it means.",
    "Split": 'One of "train", "validation" and "test".',
}


def page() -> str:
    blocks = [_HEAD]
    for suffix in MODULES:
        module = import_module(f"attribution_benchmark{suffix}")
        blocks += [f"## `{module.__name__}`", str(module.__doc__)]
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            blocks += [f"### `{name}`", *([_CONSTANTS[name]] if name in _CONSTANTS else _entry(getattr(module, name)))]
    return "\n\n".join(blocks) + "\n"


def _entry(value: Any) -> Iterator[str]:
    found = _parsed(value.__module__)[value.__name__]
    if found.is_function:
        yield f"`{_signature(found)}`"
    elif bases := [
        str(base) for base in found.bases if str(base) not in ("ABC", "BaseModel", "NamedTuple", "Protocol")
    ]:
        yield f"A subclass of {' and '.join(f'`{base}`' for base in bases)}."
    yield found.docstring.value
    members = [each for name, each in found.members.items() if not name.startswith("_") and name != "model_config"]
    if members:
        yield "\n".join(map(_member, members))


def _member(member: Any) -> str:
    if member.is_function:
        head = f"`{_signature(member)}`" + (" (must be implemented)" if "abstractmethod" in member.labels else "")
    else:
        default = "" if member.value is None else f" = {member.value}"
        head = f"`{member.name}: {member.annotation}{default}`"
    return f"- {head}. {' '.join(member.docstring.value.split())}" if member.docstring else f"- {head}"


def _signature(function: Any) -> str:
    parts = []
    for each in function.parameters:
        if each.kind is griffe.ParameterKind.keyword_only and "*" not in parts:
            parts.append("*")
        stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}.get(each.kind, "")
        default = "" if stars or each.default is None else f"={each.default}"
        parts += [] if each.name in ("self", "cls") else [f"{stars}{each.name}{default}"]
    return f"{function.name}({', '.join(parts)})"


@cache
def _parsed(module: str) -> Any:
    file = Path(inspect.getfile(import_module(module)))
    return griffe.visit(file.stem, filepath=file, code=file.read_text(encoding="utf-8"))
