"""One input made fit to look at."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import ConfigDict

from .spec import Spec


class Token(Spec):
    """A word, or a table's feature."""

    text: str
    role: Literal["region", "noncorrelating", "other"]
    weight: float | None = None
    """Its attribution, as a share of the largest."""


class Illustration(Spec):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    pictures: tuple[bytes, ...] = ()
    """PNG files: the input, then its map if there is one, each with the region outlined."""
    tokens: tuple[Token, ...] = ()

    @classmethod
    def of_tokens(cls, texts: Sequence[str], region: Any, decoy: Any, heat: Any) -> Self:
        """Each of the last three is an array over `texts`; `decoy` and `heat` may be None."""
        tokens = [
            Token(
                text=text,
                role="region" if region[at] else "noncorrelating" if decoy is not None and decoy[at] else "other",
                weight=None if heat is None else round(float(heat[at] / (heat.max() or 1)), 3),
            )
            for at, text in enumerate(texts)
        ]
        return cls(tokens=tuple(tokens))
