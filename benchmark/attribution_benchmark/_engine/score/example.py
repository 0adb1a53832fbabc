"""One input with its truth and a method's signed map, as a leaderboard's site shows them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._contracts.illustration import Illustration, weighted
from ..._contracts.modality import drawn_as_png
from ..._store.records import Example
from ..open_trial import OpenTrial


def scaled(signed: NDArray[Any]) -> NDArray[Any]:
    """Scale a map to the range -1 to 1. Among many features, one extreme value should not wash out the rest."""
    sizes = np.abs(signed)
    top = np.quantile(sizes, 0.995, method="higher") or sizes.max() or 1
    return np.clip(signed / top, -1, 1)


def example_of(opened: OpenTrial, index: int, signed: NDArray[Any]) -> Example:
    examples, caption = opened.annotated(index)
    ideal = scaled(examples.ideal[0] if examples.ideal else examples.regions[0] * 1.0)
    plain = opened.modality.illustrate(examples, 0)
    if plain.pictures:
        scaled_map = scaled(signed)
        input_picture = drawn_as_png(opened.modality, examples, 0, None)
        truth_picture = drawn_as_png(opened.modality, examples, 0, ideal)
        map_picture = drawn_as_png(opened.modality, examples, 0, scaled_map)
        truth = Illustration(pictures=(input_picture, truth_picture), caption=caption)
        shown = Illustration(pictures=(map_picture,))
    else:
        truth = Illustration(tokens=weighted(plain.tokens, ideal.flat), caption=caption)
        shown = Illustration(tokens=weighted(plain.tokens, scaled(signed).flat))
    return Example(trial="", index=index, truth=truth, map=shown)
