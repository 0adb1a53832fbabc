"""Order and direction: whether a map ranks the marks as the model does, and whether its signs are right."""

from collections.abc import Mapping
from math import fsum
from statistics import fmean
from typing import Any

from numpy.typing import NDArray

from attribution_benchmark.metrics import Details, Metric


def order(heat: NDArray[Any], region: NDArray[Any], details: Details, reading: str) -> float | None:
    """The mean, over the pairs of marks, of +1 if the heavier gets more, -1 if it gets less, and 0 for a tie."""
    if "outranking" not in details.truth:
        return None
    amounts = _amounts(heat, details, reading)
    return fmean(_sign(amounts[heavier] - amounts[lighter]) for heavier, lighter in details.truth["outranking"])


def wrong_pair(heat: NDArray[Any], details: Details, tags: Mapping[str, NDArray[Any]], reading: str) -> str | None:
    """The pair that the map has furthest from the model's order."""
    if "outranking" not in details.truth:
        return None
    amounts, marks = _amounts(heat, details, reading), details.truth["marks"]
    heavier, lighter = min(details.truth["outranking"], key=lambda pair: amounts[pair[0]] - amounts[pair[1]])
    if amounts[heavier] > amounts[lighter]:
        return "It has every pair that counts in the model's order."
    more, less = (
        next((f'"{tag.strip()}"' for tag, mask in tags.items() if (mask == marks[at]).all()), f"part {at + 1}")
        for at in (heavier, lighter)
    )
    how = "the same to both" if amounts[heavier] == amounts[lighter] else f"more to {less}"
    return f"The model ranks {more} above {less}, and the map gives {how}."


def _amounts(heat: NDArray[Any], details: Details, reading: str) -> list[float]:
    """Unless the truth has signs, it is of sizes, and a mark that opposes the class may be the heavier."""
    amounts = _sums(heat if reading == "absolute" else details.signed, details)
    return amounts if "signed" in details.truth else list(map(abs, amounts))


def direction(heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    """+1 if, of two marks that disagree, the one that favours the explained class has the larger signed sum."""
    if "opposed" not in details.truth:
        return None
    sums, (favouring, opposing) = _sums(details.signed, details), details.truth["opposed"]
    return _sign(sums[favouring] - sums[opposing])


def _sums(values: NDArray[Any], details: Details) -> list[float]:
    """Exact, so that equal amounts tie in whatever order their terms stand."""
    scale = 2.0**-20 if abs(values).max() > 1e300 else 1
    return [fsum(values[mark] * scale) for mark in details.truth["marks"]]


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


ORDER = Metric(
    name="order",
    compute=order,
    title="Order",
    legend=(
        "Order: how often the map ranks two parts as the model does, less how often it reverses them. "
        "Reading says whether a part's absolute values were summed, or its signed ones: the better counts."
    ),
    range=(-1, 1),
    chance=0,
    readings=("absolute", "signed"),
    fault=wrong_pair,
)
DIRECTION = Metric(
    name="direction",
    compute=direction,
    title="Direction",
    legend="Direction: whether the map's signs tell a mark that favours the class from one that opposes it. Unranked.",
    range=(-1, 1),
    chance=0,
    below_chance="explains the wrong class",
)
