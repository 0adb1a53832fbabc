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
        found = getattr(self.namespace, function)
        accepted = inspect.signature(found).parameters
        keywords = {name: value for name, value in self.parameters.items() if name in accepted}
        return OwnCode(self.name).call(found, *arguments, **keywords)


class Manipulation(Spec):
    """A local edit whose region is known exactly. Its fields are its parameters.

    Each modality subclasses this with the methods that its data call, and its manipulations subclass that.
    """

    @classmethod
    def load(cls, edit: Edit) -> Self:
        """Make the manipulation that `edit` names. One that is not of this class is refused."""
        found = _named_by(edit)
        made: object
        if isinstance(found, Manipulation):
            made = found
        elif inspect.isclass(found) and issubclass(found, Spec):
            made = found.parse(edit.parameters, edit.name)
        else:
            _check_parameters(edit, found)
            made = cls.from_functions(OwnFunctions(edit.name, found, edit.parameters))
        if not isinstance(made, cls):
            raise BenchmarkError(f"The manipulation {edit.name} is for another kind of data.")
        return made

    @classmethod
    def from_functions(cls, functions: OwnFunctions) -> "Manipulation | None":
        """Wrap a user's plain functions. None, the default, means that they do not suit this modality."""
        return None


def _named_by(edit: Edit) -> Any:
    if isinstance(edit, GivenEdit):
        return edit.given
    own = outside_name(edit.name)
    return OwnCode(own).load() if own else registry.load("manipulation", edit.name)


def outside_name(name: str) -> str | None:
    """The name by which `OwnCode` loads a manipulation, unless it is a built-in."""
    return name if OwnCode.is_named_by(name) else registered_name("manipulation", name)


def _check_parameters(edit: Edit, namespace: Any) -> None:
    if not hasattr(namespace, "apply"):
        raise BenchmarkError(f"{edit.name} is no manipulation: it needs apply().")
    present = [getattr(namespace, each) for each in ("apply", "region", "suits") if hasattr(namespace, each)]
    accepted = {key for function in present for key in inspect.signature(function).parameters}
    for key in edit.parameters.keys() - accepted:
        raise BenchmarkError(f"{edit.name}: {BenchmarkError.unknown('parameter', key, accepted)}")
