"""How a task names a manipulation, and how that name is loaded."""

import inspect
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, JsonValue

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.spec import Spec
from .._code.own import OwnCode, registered_name


class Edit(Spec):
    """A manipulation's name, with its parameters. The name is a registered one, or a user's `file.py`."""

    name: str
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    code: str | None = None
    """For a manipulation that a task file names, the digest of its files."""

    def __hash__(self) -> int:
        return hash((self.name, self.code))  # the default fails on a dict


class GivenEdit(Edit):
    """A manipulation that is given as a Python object. No name could load it again, so no task can hold one."""

    given: Any = Field(exclude=True, repr=False)


def edit(name: str, **parameters: Any) -> Edit:
    """Make an `Edit`, as in `edit("noise", probability=0.04)`."""
    return Edit(name=name, parameters=parameters)


@dataclass(frozen=True)
class OwnFunctions:
    """A user's manipulation written as plain functions, with the parameters that a task gives it."""

    name: str
    namespace: Any
    """The module or object that holds the functions."""
    parameters: dict[str, Any]

    def call(self, function: str, *arguments: Any) -> Any:
        """Call one of the functions, adding those parameters that it accepts."""
        target = getattr(self.namespace, function)
        accepted = inspect.signature(target).parameters
        keywords = {name: value for name, value in self.parameters.items() if name in accepted}
        return OwnCode(self.name).call(target, *arguments, **keywords)


class Manipulation(Spec):
    """A local edit whose region is known exactly. Its fields are its parameters.

    Each modality subclasses this with the methods that its data call, and its manipulations subclass that.
    """

    @classmethod
    def load(cls, edit: Edit) -> Self:
        """Make the manipulation that `edit` names. One that is not of this class is refused."""
        definition = _named_by(edit)
        manipulation: object
        if isinstance(definition, Manipulation):
            manipulation = definition
        elif inspect.isclass(definition) and issubclass(definition, Spec):
            manipulation = definition.parse(edit.parameters, edit.name)
        else:
            _check_parameters(edit, definition)
            manipulation = cls.from_functions(OwnFunctions(edit.name, definition, edit.parameters))
        if not isinstance(manipulation, cls):
            raise BenchmarkError(f"The manipulation {edit.name} is for another kind of data.")
        return manipulation

    @classmethod
    def from_functions(cls, functions: OwnFunctions) -> "Manipulation | None":
        """Wrap a user's plain functions. None, the default, means that they do not suit this modality."""
        return None


def _named_by(edit: Edit) -> Any:
    if isinstance(edit, GivenEdit):
        return edit.given
    outside = outside_name(edit.name)
    if outside:
        return OwnCode(outside).load()
    return registry.load("manipulation", edit.name)


def outside_name(name: str) -> str | None:
    """Return the name by which `OwnCode` loads a manipulation, unless it is a built-in."""
    return name if OwnCode.is_named_by(name) else registered_name("manipulation", name)


def _check_parameters(edit: Edit, namespace: Any) -> None:
    if not hasattr(namespace, "apply"):
        raise BenchmarkError(f"{edit.name} is not a manipulation: it needs apply().")
    functions = [getattr(namespace, name) for name in ("apply", "region", "suits") if hasattr(namespace, name)]
    accepted = set()
    for function in functions:
        for name in inspect.signature(function).parameters:
            accepted.add(name)
    unknown = edit.parameters.keys() - accepted
    if unknown:
        key = min(unknown)
        raise BenchmarkError(f"{edit.name}: {BenchmarkError.unknown('parameter', key, accepted)}")
