"""One input made fit to look at."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import ConfigDict

from .._base.spec import Spec

Role = Literal["region", "noncorrelating", "other"]


class Token(Spec):
    """A word, or a table's feature."""

    text: str
    role: Role
    weight: float | None = None
    """Its attribution, as a share of the largest in size."""
    tag: str | None = None


class Illustration(Spec):
    """One input made fit to look at: pictures, or else a row of named features."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    pictures: tuple[bytes, ...] = ()
    """PNG files: the input, then its map if there is one, each with the region outlined."""
    tokens: tuple[Token, ...] = ()
    caption: str | None = None

    @classmethod
    def of_figures(cls, *figures: Any) -> Self:
        """Make one from matplotlib figures."""
        files = [io.BytesIO() for _ in figures]
        for figure, file in zip(figures, files, strict=True):
            figure.savefig(file, format="png", dpi=100)
        return cls(pictures=tuple(file.getvalue() for file in files))

    @classmethod
    def of_tokens(
        cls,
        texts: Sequence[str],
        region: Any,
        noncorrelating: Any = None,
        heat: Any = None,
        tags: Mapping[str, Any] | None = None,
    ) -> Self:
        """Make one from the features' names. The next three arguments are arrays over them, as are `tags`' values."""
        tokens = []
        for at, text in enumerate(texts):
            says_nothing = noncorrelating is not None and noncorrelating.flat[at]
            role: Role = "region" if region.flat[at] else "noncorrelating" if says_nothing else "other"
            weight = None if heat is None else round(float(heat.flat[at] / (heat.max() or 1)), 3)
            tag = next((tag for tag, mask in (tags or {}).items() if mask.flat[at]), None)
            tokens.append(Token(text=text, role=role, weight=weight, tag=tag))
        return cls(tokens=tuple(tokens))
