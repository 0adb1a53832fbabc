"""The base of everything that is a plain, frozen, serialisable value."""

import time
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import BenchmarkError

IMPORTED_AT = time.time()
"""When this module was imported. Every subclass was defined later, so a file that is older is the one that ran."""


class Spec(BaseModel):
    """A frozen pydantic model. Its fields are given as keywords, and an unknown one is an error."""

    # Deferred, since a command uses few of the many specs and start-up time matters.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, content: Any, within: str = "") -> Self:
        """Make one from a user's mapping. A BenchmarkError names each faulty key, prefixed by `within`."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            faults = []
            for detail in error.errors():
                key = ".".join(str(part) for part in (within, *detail["loc"]) if part != "")
                message = "no such key" if detail["type"] == "extra_forbidden" else detail["msg"]
                faults.append(f"{key}: {message}")
            raise BenchmarkError("; ".join(faults) + ".") from error

    def as_json(self) -> dict[str, Any]:
        """Give the fields as values that JSON can hold."""
        return self.model_dump(mode="json", serialize_as_any=True)
