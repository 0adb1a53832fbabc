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
_FAINT = 0.02
_DARK = 0.6
# The letter width and line height of DejaVu Sans Mono, as shares of its size.
_LETTER_WIDTH = 0.602
_LINE_HEIGHT = 1.5


class Look(NamedTuple):
    """How a word is shown, on white, in a page or a figure."""

    fill: str | None
    ink: str
    outline: Outline | None


def colour_of(weight: float) -> str:
    """Return a weight's hex colour, from blue at -1 to red at 1."""
    clipped = min(max(weight, -1), 1)
    place = (clipped + 1) / 2 * (len(_SCALE) - 1)
    # Interpolate each RGB channel between the two nearest colours of the scale.
    lower = min(int(place), len(_SCALE) - 2)
    fraction = place - lower
    pairs = zip(bytes.fromhex(_SCALE[lower]), bytes.fromhex(_SCALE[lower + 1]), strict=True)
    channels = [round(below + (above - below) * fraction) for below, above in pairs]
    return "#" + bytes(channels).hex()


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
        ink = "white" if abs(weight) > _DARK else "black"
        return Look(fill, ink, _OUTLINES.get(self.role))


def weighted(tokens: Sequence[Token], weights: Iterable[Any]) -> tuple[Token, ...]:
    pairs = zip(tokens, weights, strict=True)
    return tuple(token.model_copy(update={"weight": round(float(weight), 3)}) for token, weight in pairs)


def _first_tag(tags: Mapping[str, Any], index: int) -> str | None:
    """Return the first tag whose mask covers the feature at `index`."""
    for tag, mask in tags.items():
        if mask.flat[index]:
            return tag
    return None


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
        for index, text in enumerate(texts):
            says_nothing = noncorrelating is not None and noncorrelating.flat[index]
            role: Role = "other"
            if region.flat[index]:
                role = "region"
            elif says_nothing:
                role = "noncorrelating"
            weight = None
            if heat is not None:
                largest = heat.max() or 1
                weight = round(float(heat.flat[index] / largest), 3)
            tag = _first_tag(tags or {}, index)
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
        tokens = self.tokens if signed is None else weighted(self.tokens, signed.flat)
        for token in tokens:
            tagged = f"{token.text} [{token.tag}]" if token.tag and signed is None else token.text
            text = "".join(character if character.isprintable() else " " for character in tagged[:columns])
            look = token.look
            if column + len(text) > columns:
                line += 1
                column = 0
            if look.fill:
                axes.add_patch(Rectangle((column - 0.2, line - 0.37), len(text) + 0.4, 0.74, facecolor=look.fill))
            if look.outline:  # apart from the fill, which may be as dark
                style: dict[str, Any] = {"fill": False, "linewidth": 0.6, "linestyle": look.outline}
                axes.add_patch(Rectangle((column - 0.45, line - 0.48), len(text) + 0.9, 0.96, **style))
            axes.text(column, line + 0.22, text, color=look.ink, **font)
            column += len(text) + 1
        axes.set(xlim=(-0.6, columns + 0.6), ylim=(line + 0.6, -0.6))
        width = (columns + 1.2) * _LETTER_WIDTH * points / 72  # 72 points to the inch
        height = (line + 1.2) * _LINE_HEIGHT * points / 72
        return width, height
