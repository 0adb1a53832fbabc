"""Deletion and insertion (Petsiuk et al., 2018), which need no truth. Methods are never ranked by them."""

from typing import Any

from .._contracts.metric import Details, Metric


def deletion(heat: Any, region: Any, details: Details) -> float | None:
    return details.deletion


def insertion(heat: Any, region: Any, details: Details) -> float | None:
    return details.insertion


DELETION = Metric(
    name="deletion",
    compute=deletion,
    title="Deletion",
    legend=(
        "Deletion: the class's mean probability as features are replaced by the baseline, the map's highest first. "
        "Lower is better."
    ),
    range=(0, 1),
    chance="flat",
)
INSERTION = Metric(
    name="insertion",
    compute=insertion,
    title="Insertion",
    legend="Insertion: the class's mean probability as features are restored to the baseline, the map's highest first.",
    range=(0, 1),
    chance="flat",
)
PROXIES = frozenset({DELETION.name, INSERTION.name})
