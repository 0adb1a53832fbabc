"""Order and direction: whether a map ranks the marks as the model does, and whether its signs are right."""

from collections.abc import Mapping
from math import fsum
from statistics import fmean
from typing import Any

from numpy.typing import NDArray

from attribution_benchmark.metrics import Details, Metric


def order(heat: NDArray[Any], region: NDArray[Any], details: Details, reading: str) -> float | None:
    """The mean, over the pairs of marks, of +1 if the heavier gets more, -1 if it gets less, and 0 for a tie."""
    return _agreement(heat, details, reading, details.truth.get("outranking"))


def order_opposed(heat: NDArray[Any], region: NDArray[Any], details: Details, reading: str) -> float | None:
    """Return `order` on only the pairs that the model's twin ranks the other way round."""
    return _agreement(heat, details, reading, details.truth.get("opposed_pairs"))


def _agreement(heat: NDArray[Any], details: Details, reading: str, pairs: NDArray[Any] | None) -> float | None:
    if pairs is None:
        return None
    amounts = _amounts(heat, details, reading)
    return fmean(_sign(amounts[heavier] - amounts[lighter]) for heavier, lighter in pairs)


def wrong_pair(heat: NDArray[Any], details: Details, tags: Mapping[str, NDArray[Any]], reading: str) -> str | None:
    """Describe the pair of marks that the map has furthest from the model's order."""
    if "outranking" not in details.truth:
        return None
    amounts = _amounts(heat, details, reading)
    marks = details.truth["marks"]
    heavier, lighter = min(details.truth["outranking"], key=lambda pair: amounts[pair[0]] - amounts[pair[1]])
    if amounts[heavier] > amounts[lighter]:
        return "It ranks every scored pair as the model does."
    more = _name_of(heavier, marks, tags)
    less = _name_of(lighter, marks, tags)
    how = "the same to both" if amounts[heavier] == amounts[lighter] else f"more to {less}"
    return f"The model ranks {more} above {less}, and the map gives {how}."


def _name_of(part: int, marks: NDArray[Any], tags: Mapping[str, NDArray[Any]]) -> str:
    """Name a part by the tag that has its mask, or else by its number."""
    for tag, mask in tags.items():
        if (mask == marks[part]).all():
            return f'"{tag.strip()}"'
    return f"part {part + 1}"


def _amounts(heat: NDArray[Any], details: Details, reading: str) -> list[float]:
    """Return the attribution that the map gives to each mark.

    Unless the truth has signs, it is of magnitudes, and a mark that opposes the class may be the heavier.
    """
    amounts = _sums(heat if reading == "absolute" else details.signed, details)
    if "signed" in details.truth:
        return amounts
    return [abs(amount) for amount in amounts]


def direction(heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    """+1 if, of two marks that disagree, the one that favours the explained class has the larger signed sum."""
    if "opposed" not in details.truth:
        return None
    sums = _sums(details.signed, details)
    favouring, opposing = details.truth["opposed"]
    return _sign(sums[favouring] - sums[opposing])


def _sums(values: NDArray[Any], details: Details) -> list[float]:
    """Sum the values on each mark. The sums are exact, so equal amounts tie whatever the order of their terms."""
    scale = 2.0**-20 if abs(values).max() > 1e300 else 1  # or else the sums could overflow
    return [fsum(values[mark] * scale) for mark in details.truth["marks"]]


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


ORDER = Metric(
    name="order",
    compute=order,
    title="Rank agreement",
    legend=(
        "Rank agreement: how often the map orders two parts of an input by their true effect on the output, minus "
        "how often it reverses them."
    ),
    range=(-1, 1),
    chance=0,
    readings=("absolute", "signed"),
    fault=wrong_pair,
)
ORDER_OPPOSED = Metric(
    name="order_opposed",
    compute=order_opposed,
    title="Opposed pairs",
    legend=(
        "Opposed pairs: rank agreement on the pairs that the two models rank in opposite orders. A map that ignores "
        "the model scores 0, so a method leads only if its whole interval is above 0."
    ),
    range=(-1, 1),
    chance=0,
    readings=ORDER.readings,
    checks="order",
)
DIRECTION = Metric(
    name="direction",
    compute=direction,
    title="Direction",
    legend="Direction: whether the map's signs tell what favours the class from what opposes it. It is unranked.",
    range=(-1, 1),
    chance=0,
    below_chance="explains the wrong class",
)
