"""The base of everything that is a plain, frozen, serialisable value."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import BenchmarkError


class Spec(BaseModel):
    # Deferred, since a command uses few of the many specs and start-up time matters.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", serialize_as_any=True)


_Spec = TypeVar("_Spec", bound=Spec)


def validated(kind: type[_Spec], content: Any, within: str = "") -> _Spec:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, filter(None, (within, *each['loc']))))}: "
            + ("no such key" if each["type"] == "extra_forbidden" else each["msg"])
            for each in error.errors()
        ]
        raise BenchmarkError("; ".join(faults) + ".") from error
