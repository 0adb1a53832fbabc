"""How a task names a manipulation."""

from typing import Any

from pydantic import Field, JsonValue

from .spec import Spec


class Edit(Spec):
    """A manipulation's name, with its parameters. The name is a registered one, or a user's `file.py`."""

    name: str
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    code: str | None = None
    """For a manipulation that a task file names, the digest of its files."""

    def __hash__(self) -> int:
        return hash((self.name, self.code))  # the default fails on a dict


def edit(name: str, **parameters: Any) -> Edit:
    """Make an `Edit`, as in `edit("noise", probability=0.04)`."""
    return Edit(name=name, parameters=parameters)
