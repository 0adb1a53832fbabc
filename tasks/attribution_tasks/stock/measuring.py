"""Running models on every subset of an input's parts."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Examples, ModifiedData, Progress
from attribution_benchmark.models import chunks
from attribution_benchmark.truth import TrialModel

from ..shared.shapley import shapley_values, subsets

_DECIMALS = 4


class PartedData(ModifiedData, Protocol):
    """Each of its examples has a mask for each part, as `marks` in its `truth`."""

    progress: Progress

    def with_only(self, index: int, kept: NDArray[np.bool_]) -> Examples:
        """Return a version of one "test" input for each row of `kept`, in which the other parts were never there."""

    def unit(self, index: int) -> str:
        """Return the name of an input's statistical unit. Inputs that share it are one piece of evidence."""


def measure(
    data: PartedData, index: int, twins: Sequence[TrialModel], margins: Sequence[float], *, by_size: bool
) -> list[dict[str, Any]] | None:
    """Return, for each twin, the input's target class, its parts' Shapley values and the pairs of parts that count.

    Return None if no pair counts.
    """
    whole = data.examples("test", [index], 0)
    log_probabilities = sum(twin.logits(whole)[0].double().log_softmax(0) for twin in twins)
    target = int(log_probabilities.argmax())  # type: ignore[union-attr]

    values: list[list[NDArray[Any]]] = [[] for _ in twins]
    counting: Any = True  # becomes a matrix: whether the pair (i, j) has passed every check so far
    for values_by in (values_by_removal, values_by_baseline):
        for position, (twin, margin) in enumerate(zip(twins, margins, strict=True)):
            part_values = values_by(data, index, twin, target)
            values[position].append(part_values)
            ahead = leads(abs(part_values) if by_size else part_values, margin)
            if position > 0:
                ahead = ahead.T  # the second twin must rank the pair the other way round
            counting = counting & ahead
            if not counting.any():
                return None

    shapley = [np.array(twin_values).tolist() for twin_values in values]
    measurements = []
    for position in range(len(twins)):
        pairs = np.argwhere(counting.T if position > 0 else counting).tolist()
        measurement = {"target": target, "shapley": shapley[position], "pairs": pairs}
        if len(twins) > 1:
            measurement["rival"] = shapley[1 - position]
        measurements.append(measurement)
    return measurements


def values_by_removal(data: PartedData, index: int, twin: TrialModel, target: int) -> NDArray[Any]:
    """Return each part's Shapley value, where an absent part is removed from the input."""
    whole = data.examples("test", [index], 0)
    kept = subsets(len(_marks(whole)))
    logits = []
    for rows in chunks(range(len(kept)), twin.recipe.batch_budget):
        batch = data.with_only(index, kept[list(rows)])
        logits.append(twin.logits(batch))
    return _values(torch.cat(logits), target)


@torch.no_grad()
def values_by_baseline(data: PartedData, index: int, twin: TrialModel, target: int) -> NDArray[Any]:
    """Return each part's Shapley value, where an absent part is replaced by the baseline, as methods replace it."""
    recipe = twin.recipe
    module = twin.module
    whole = data.examples("test", [index], 0)
    inputs = recipe.inputs(module, whole)
    baseline = recipe.context(module, whole, whole).baseline

    # For each subset of the parts, a mask of the input positions that it leaves out.
    marks = np.array([recipe.positions(module, [mark], whole)[0] for mark in _marks(whole)]) > 0
    hidden = torch.from_numpy(np.tensordot(~subsets(len(marks)), marks, 1)).to(inputs.device)
    hidden = hidden.unsqueeze(1 if inputs.ndim == 4 else 2)  # an image's channels, or the width of a text's vectors

    channels_last = getattr(module, "accepts_channels_last", False)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    logits = []
    for masks in hidden.split(recipe.batch_budget):
        batch = torch.where(masks, baseline, inputs)
        logits.append(module(batch.contiguous(memory_format=layout)))
    return _values(torch.cat(logits), target)


def spread(data: PartedData, twin: TrialModel) -> float:
    """Return the standard deviation, over the background, of a class's lead over the others."""
    background = data.examples("validation", range(data.size("validation")), 0)
    logits = twin.logits(background).double()
    centred = logits - logits.mean(1, keepdim=True)
    deviation = round(float(centred.std(0).mean()), _DECIMALS)
    floor = 10.0**-_DECIMALS * 100  # well above the rounding of the Shapley values
    return max(deviation, floor)


def _marks(examples: Examples) -> NDArray[Any]:
    assert examples.truth is not None
    return examples.truth[0]["marks"]


def _values(logits: torch.Tensor, target: int) -> NDArray[Any]:
    if not logits.isfinite().all():
        raise BenchmarkError("The model returned values that are not finite, for an input that lacks some parts.")
    return shapley_values(logits[:, target].cpu().double().numpy()).round(_DECIMALS)


def leads(amounts: NDArray[Any], margin: float) -> NDArray[np.bool_]:
    """Return a matrix whose entry (i, j) says whether part i is ahead of part j by the margin."""
    return amounts[:, None] - amounts >= margin
