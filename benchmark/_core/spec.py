"""The base of everything that is a plain, frozen, serialisable value."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Spec(BaseModel):
    # Deferred, since a command uses few of the many specs and start-up time matters.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", serialize_as_any=True)
