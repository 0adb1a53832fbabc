"""The decorators with which a method or a control describes itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from . import registry
from .errors import BenchmarkError

Role = Literal["chance", "truth", "input", "impostor"]
_ATTRIBUTE = "__benchmark_method__"
_Method = TypeVar("_Method")
# Only its identity counts, and it means every registered modality. Its value is part of the released signature.
_EVERY_MODALITY = tuple(["image", "text", "tabular"])  # noqa: C409 (a literal could be shared with a user's)


@dataclass(frozen=True)
class Declaration:
    name: str | None = None
    modalities: tuple[str, ...] | None = None
    """None for all."""
    requires: tuple[str, ...] = ()
    version: str | None = None
    citation: str | None = None
    role: Role | None = None
    called: str | None = None


def method(
    name: str | None = None,
    *,
    modalities: str | Iterable[str] = _EVERY_MODALITY,
    requires: str | Iterable[str] = (),
    version: str | int | None = None,
    citation: str | None = None,
) -> Callable[[_Method], _Method]:
    """Mark a function or class as an attribution method.

    `name` heads its rows. If `modalities` is given, it is skipped on other tasks; if not, it runs on every
    modality, also those that other packages add. It is skipped on models that do not provide all that it
    `requires`, such as "layer". A new `version` sets its cached scores aside.
    """
    if name is not None and not isinstance(name, str):
        raise TypeError("write @benchmark.method() with parentheses")
    chosen = None if modalities is _EVERY_MODALITY else _names(modalities)
    for modality in chosen or ():
        if modality not in registry.entries("modality"):
            raise BenchmarkError.unknown("modality", modality, registry.entries("modality"))
    return _declaring(Declaration(name, chosen, _names(requires), None if version is None else str(version), citation))


def control(
    role: Role, *, requires: str | Iterable[str] = (), called: str | None = None
) -> Callable[[_Method], _Method]:
    """Mark a method as a control: a map that calibrates a table, and is never ranked.

    - "chance" is noise. It runs on every task.
    - "truth" runs on every task too, and is told the answer in a keyword named `region`.
    - "input" sees only the input. A verdict says that a method found an edit only if it beats these.
    - "impostor" may know where regions tend to be, or look at the model, and still explains nothing.

    The last two run on the modalities that list them. `called` is how a verdict names the control.
    """
    if role not in get_args(Role):
        raise BenchmarkError.unknown("role", role, get_args(Role))
    modalities = None if role in ("chance", "truth") else ()
    return _declaring(Declaration(modalities=modalities, requires=_names(requires), role=role, called=called))


def declaration_of(target: object) -> Declaration | None:
    found = getattr(target, _ATTRIBUTE, None)
    return found if isinstance(found, Declaration) else None


def control_declaration(row_name: str) -> Declaration:
    """What the installed control behind a row declares. One that is not installed here declares nothing."""
    entry = registry.entries("control").get(row_name.partition("[")[0])
    return (entry and declaration_of(entry.load())) or Declaration()


def _declaring(declaration: Declaration) -> Callable[[_Method], _Method]:
    def declare(target: _Method) -> _Method:
        setattr(target, _ATTRIBUTE, declaration)
        return target

    return declare


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
