"""The areas under a map's deletion and insertion curves, which take forward passes through the model."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._scores.measure import Observation
from ..devices import full_precision
from ..open_trial import OpenTrial, Presented

STEPS = 32
"""The steps of a curve. Each removes or restores an equal share of the features, and at least one."""
Areas = tuple[float, float]


def with_curves(opened: OpenTrial, index: int, seen: Observation, chances: dict[int, Areas]) -> Observation:
    """Return the observation with its deletion and insertion areas, and their chance levels.

    Ties are broken at random, so a constant map gives a random order, whose areas are the chance level.
    `chances` keeps those by index, for the trial's other methods.
    """
    shown = opened.present([index])
    baseline = opened.context(opened.model, shown.examples, shown.seeds, opened.batch_size).baseline
    deletion, insertion = areas(opened, shown, baseline, seen.details.signed)
    if index not in chances:
        chances[index] = areas(opened, shown, baseline, np.zeros_like(seen.heat))
    flat_deletion, flat_insertion = chances[index]
    details = replace(seen.details, deletion=deletion, insertion=insertion)
    return replace(seen, details=details, flat_deletion=flat_deletion, flat_insertion=flat_insertion)


@torch.no_grad()
def areas(opened: OpenTrial, shown: Presented, baseline: Tensor, signed: NDArray[Any]) -> Areas:
    """Return the areas under the deletion and insertion curves of one input.

    Positions that belong to no feature, such as special tokens, are never removed.
    """
    tie_breakers = np.random.default_rng(shown.seeds[0]).random(signed.size)
    order = np.lexsort((tie_breakers, -signed.ravel()))
    # The most important feature has place 1. A position that belongs to no feature has place 0.
    places = (order.argsort() + 1).reshape(signed.shape)
    (by_position,) = opened.trial.recipe.positions(opened.model, [places], shown.examples)
    place = torch.as_tensor(by_position, dtype=torch.long, device=opened.device)[None]
    axis = opened.modality.channel_axis
    if axis is not None:
        place = place.unsqueeze(axis)
    counts = np.linspace(0, signed.size, min(STEPS, signed.size) + 1).round()
    limits = place.new_tensor(counts).reshape(-1, *[1] * (place.ndim - 1))

    def area(removed: Tensor) -> float:
        batches = removed.split(opened.batch_size)
        with full_precision():
            logits = torch.cat([opened.model(torch.where(mask, baseline, shown.inputs)) for mask in batches])
        probabilities = logits.cpu().double().softmax(1)[:, int(shown.target)]
        return float(np.trapezoid(probabilities, counts / signed.size))

    deletion = area((place > 0) & (place <= limits))
    insertion = area(place > limits)
    return deletion, insertion
