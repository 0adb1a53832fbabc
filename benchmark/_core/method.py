"""The optional decorator with which a method describes itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from .errors import unknown

MODALITIES = ("image", "text", "tabular")
_ATTRIBUTE = "__benchmark_method__"
_Method = TypeVar("_Method")


@dataclass(frozen=True)
class Declaration:
    name: str | None = None
    modalities: tuple[str, ...] = MODALITIES
    requires: tuple[str, ...] = ()
    version: str | None = None
    citation: str | None = None


def method(
    name: str | None = None,
    *,
    modalities: str | Iterable[str] = MODALITIES,
    requires: str | Iterable[str] = (),
    version: str | int | None = None,
    citation: str | None = None,
) -> Callable[[_Method], _Method]:
    """Mark a function or class as an attribution method.

    `name` labels its rows. It is skipped on tasks outside `modalities`, and on models that do not
    provide all that it `requires`, such as "layer". A new `version` sets its cached scores aside.
    """
    if name is not None and not isinstance(name, str):
        raise TypeError("write @benchmark.method() with parentheses")
    declaration = Declaration(
        name, _names(modalities), _names(requires), None if version is None else str(version), citation
    )
    for modality in declaration.modalities:
        if modality not in MODALITIES:
            raise unknown("modality", modality, MODALITIES)

    def declare(target: _Method) -> _Method:
        setattr(target, _ATTRIBUTE, declaration)
        return target

    return declare


def declaration_of(target: object) -> Declaration | None:
    found = getattr(target, _ATTRIBUTE, None)
    return found if isinstance(found, Declaration) else None


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
