"""From an edit's name to its manipulation."""

import inspect
from dataclasses import dataclass
from typing import Any, Self

from .._code.own import OwnCode
from .._core import registry
from .._core.edit import Edit
from .._core.errors import BenchmarkError
from .._core.spec import Spec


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
        own = OwnCode.is_named_by(edit.name)
        found = OwnCode(edit.name).load() if own else registry.load("manipulation", edit.name)
        if inspect.isclass(found) and issubclass(found, Spec):
            made: object = found.parse(edit.parameters, edit.name)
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


def _check_parameters(edit: Edit, namespace: Any) -> None:
    if not hasattr(namespace, "apply"):
        raise BenchmarkError(f"{edit.name} is no manipulation: it needs apply().")
    present = [getattr(namespace, each) for each in ("apply", "region", "suits") if hasattr(namespace, each)]
    accepted = {key for function in present for key in inspect.signature(function).parameters}
    for key in edit.parameters.keys() - accepted:
        raise BenchmarkError(f"{edit.name}: {BenchmarkError.unknown('parameter', key, accepted)}")
