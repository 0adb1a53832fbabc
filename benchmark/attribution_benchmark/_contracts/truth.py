"""The contract of a truth: what is known or measured of a model's reliance, against which maps are scored."""

from collections.abc import Mapping
from math import nan

from pydantic import Field

from .._base.spec import Spec

SIGNIFICANCE = 0.001
"""The level at which a certified model beats natural features."""
LEAST_CONFIRMED = 1 / 3


class Certificate(Spec):
    """Whether a truth holds for a model. The fields on accuracy are None unless the truth rests on planted edits."""

    certified: bool
    reason: str | None = None
    """Why it is not certified."""
    held_out: int
    """The number of inputs in the test."""
    accuracy: float | None = None
    bar: float | None = None
    """The accuracy that it needs."""
    natural_accuracy: float | None = None
    """The most that a model could reach without the region."""
    p_value: float | None = None
    """The chance of doing this well without the region."""
    flip_rate: float | None = None
    """How often the prediction follows when an input gets another class's edit."""
    confirmed: float | None = None
    """Where the truth is measured on each input, the share of candidate inputs on which it held."""
    measurements: dict[str, float] = Field(default_factory=dict)
    """Whatever else the truth or the recipe measures."""
    limits: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The range in which some of those measurements must lie."""
    caveats: tuple[str, ...] = ()


def out_of_limits(measurements: Mapping[str, float], limits: Mapping[str, tuple[float, float]]) -> list[str]:
    return [name for name, (least, most) in limits.items() if not least <= measurements.get(name, nan) <= most]
