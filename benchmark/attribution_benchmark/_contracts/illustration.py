"""One input made fit to look at, and the one painter of its words."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from pydantic import ConfigDict

from .._base.spec import Spec

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Role = Literal["region", "noncorrelating", "other"]
Outline = Literal["solid", "dashed"]
_OUTLINES: dict[Role, Outline] = {"region": "solid", "noncorrelating": "dashed"}
_SCALE = ("053061", "2166ac", "4393c3", "92c5de", "d1e5f0", "f7f7f7", "fddbc7", "f4a582", "d6604d", "b2182b", "67001f")
"""ColorBrewer's RdBu from -1 to 1, as in matplotlib's `RdBu_r`. Pages are painted without importing that."""
_FAINT, _DARK = 0.02, 0.6
_LETTER_WIDTH, _LINE_HEIGHT = 0.602, 1.5
"""Of DejaVu Sans Mono, as shares of its size."""


class Look(NamedTuple):
    """How a word is shown, on white, in a page or a figure."""

    fill: str | None
    ink: str
    outline: Outline | None


def colour_of(weight: float) -> str:
    """From blue at -1 to red at 1."""
    place = (min(max(weight, -1), 1) + 1) / 2 * (len(_SCALE) - 1)
    at = min(int(place), len(_SCALE) - 2)
    pairs = zip(bytes.fromhex(_SCALE[at]), bytes.fromhex(_SCALE[at + 1]), strict=True)
    return "#" + bytes(round(below + (above - below) * (place - at)) for below, above in pairs).hex()


class Token(Spec):
    """A word, or a table's feature."""

    text: str
    role: Role
    weight: float | None = None
    """Its attribution, as a share of the largest in size. It has a sign only if its map was given with signs."""
    tag: str | None = None

    @property
    def look(self) -> Look:
        weight = self.weight or 0
        fill = colour_of(weight) if abs(weight) > _FAINT else None
        return Look(fill, "white" if abs(weight) > _DARK else "black", _OUTLINES.get(self.role))


def weighted(tokens: Sequence[Token], weights: Iterable[Any]) -> tuple[Token, ...]:
    pairs = zip(tokens, weights, strict=True)
    return tuple(token.model_copy(update={"weight": round(float(weight), 3)}) for token, weight in pairs)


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

    def draw_words(
        self, axes: Axes, signed: Any = None, *, columns: int = 44, points: float = 6
    ) -> tuple[float, float]:
        """Write the tokens as running text on bare matplotlib `axes`, and give the width and height that those need.

        It serves a text's `Modality.draw`. A `signed` map takes the place of the tokens' own weights and tags.
        """
        from matplotlib.patches import Rectangle

        font: dict[str, Any] = {"family": "DejaVu Sans Mono", "size": points, "va": "baseline", "parse_math": False}
        line = column = 0
        for token in self.tokens if signed is None else weighted(self.tokens, signed.flat):
            tagged = f"{token.text} [{token.tag}]" if token.tag and signed is None else token.text
            text, look = "".join(each if each.isprintable() else " " for each in tagged[:columns]), token.look
            if column + len(text) > columns:
                line, column = line + 1, 0
            if look.fill:
                axes.add_patch(Rectangle((column - 0.2, line - 0.37), len(text) + 0.4, 0.74, facecolor=look.fill))
            if look.outline:  # apart from the fill, which may be as dark
                style: dict[str, Any] = {"fill": False, "linewidth": 0.6, "linestyle": look.outline}
                axes.add_patch(Rectangle((column - 0.45, line - 0.48), len(text) + 0.9, 0.96, **style))
            axes.text(column, line + 0.22, text, color=look.ink, **font)
            column += len(text) + 1
        axes.set(xlim=(-0.6, columns + 0.6), ylim=(line + 0.6, -0.6))
        return (columns + 1.2) * _LETTER_WIDTH * points / 72, (line + 1.2) * _LINE_HEIGHT * points / 72
