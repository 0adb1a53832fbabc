"""Running models on subsets of an input's parts, to find which pairs of parts they clearly rank."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Examples, ModifiedData, Progress
from attribution_benchmark.models import chunks
from attribution_benchmark.truth import TrialModel

from ..shared.shapley import ShapleyEstimate, estimate_shapley

Measurement = dict[str, Any]
"""What is measured of one model on one input, as JSON."""
_SEEDS_A_REPEAT = 2**32
_DECIMALS = 4
_DIGITS = 6
_STANDARD_ERRORS = 2
_SMALLEST_LEAD = 0.02
"""As a share of the input's largest Shapley value. Exact values have no sampling error to exceed."""
_ROUNDING_ERROR = 1e-5
"""As a share of the largest output, which is a float32."""


class PartedData(ModifiedData, Protocol):
    """Each of its examples has a mask for each part, as `marks` in its `truth`."""

    progress: Progress

    def with_only(self, index: int, kept: NDArray[np.bool_]) -> Examples:
        """Return a version of one "test" input for each row of `kept`, in which the other parts were never there.

        It may return the same number of versions for every row, one after another. Their outputs are then averaged.
        """

    def unit(self, index: int) -> str:
        """Return the name of an input's statistical unit. Inputs that share it are one piece of evidence."""


def class_to_explain(data: PartedData, index: int, twins: Sequence[TrialModel], classes: Sequence[int] | None) -> int:
    """Return the class for which the product of the models' probabilities is greatest, among `classes` if given."""
    whole = data.examples("test", [index], 0)
    log_probabilities = torch.stack([twin.logits(whole)[0].cpu().double().log_softmax(0) for twin in twins]).sum(0)
    if classes is None:
        return int(log_probabilities.argmax())
    return classes[int(log_probabilities[list(classes)].argmax())]


def measure(
    data: PartedData,
    index: int,
    twins: Sequence[TrialModel],
    target: int,
    margins: Sequence[float | None],
    *,
    by_size: bool,
    opposed_only: bool,
) -> list[Measurement] | None:
    """Return, for each model, the parts' Shapley values and the pairs of parts that count.

    Return None if no pair counts for some model.
    """
    parts = count_parts(data, index)
    estimates: list[list[ShapleyEstimate]] = [[] for _ in twins]
    # For each model, whether part i has been ahead of part j in every check so far.
    confirmed = [np.ones((parts, parts), bool) for _ in twins]
    for values_by in ABSENCES:
        for position, (twin, margin) in enumerate(zip(twins, margins, strict=True)):
            estimate = values_by(data, index, twin, target)
            estimates[position].append(estimate)
            confirmed[position] &= leads(estimate, margin, by_size=by_size)
            if opposed_only:
                confirmed = _opposed(confirmed)
            if not confirmed[position].any():
                return None

    shapley = [_rounded([estimate.values for estimate in by_absence]) for by_absence in estimates]
    measurements = []
    for position in range(len(twins)):
        pairs = np.argwhere(confirmed[position]).tolist()
        measurement = {"target": target, "shapley": shapley[position], "pairs": pairs}
        errors = [estimate.standard_errors for estimate in estimates[position]]
        if np.any(errors):
            measurement["standard_errors"] = _rounded(errors)
        if len(twins) > 1:
            measurement["rival"] = shapley[1 - position]
            if not opposed_only:
                measurement["opposed_pairs"] = np.argwhere(_opposed(confirmed)[position]).tolist()
        measurements.append(measurement)
    return measurements


def _opposed(confirmed: Sequence[NDArray[np.bool_]]) -> list[NDArray[np.bool_]]:
    """Keep, of each twin's pairs, those that the other twin has in the opposite order."""
    first, second = confirmed
    return [first & second.T, second & first.T]


def values_by_removal(
    data: PartedData, index: int, twin: TrialModel, target: int, draws: int | None = None, repeat: int = 0
) -> ShapleyEstimate:
    """Return each part's Shapley value, where an absent part is removed from the input.

    Each `repeat` draws coalitions of its own.
    """
    game = partial(outputs_with_only, data, index, twin, target)
    return estimate_shapley(game, count_parts(data, index), 2 * index + _SEEDS_A_REPEAT * repeat, draws)


def outputs_with_only(
    data: PartedData, index: int, twin: TrialModel, target: int, kept: NDArray[np.bool_]
) -> NDArray[Any]:
    """Return the target's logit for each row of `kept`, with the other parts removed."""
    by_size = np.argsort(kept.sum(1), kind="stable")  # texts of one length can share a batch
    logits = []
    for rows in chunks(by_size.tolist(), twin.recipe.batch_budget):
        batch = data.with_only(index, kept[list(rows)])
        logits.append(twin.logits(batch).unflatten(0, (len(rows), -1)).mean(1))
    return _outputs(torch.cat(logits), target)[np.argsort(by_size)]


@torch.no_grad()
def values_by_baseline(
    data: PartedData, index: int, twin: TrialModel, target: int, draws: int | None = None, repeat: int = 0
) -> ShapleyEstimate:
    """Return each part's Shapley value, where an absent part is replaced by the baseline, as methods replace it."""
    recipe = twin.recipe
    module = twin.module
    whole = data.examples("test", [index], 0)
    inputs = recipe.inputs(module, whole)
    baseline = recipe.context(module, whole, whole).baseline
    marks = np.array([recipe.positions(module, [mark], whole)[0] for mark in _marks(whole)]) > 0
    channels_last = getattr(module, "accepts_channels_last", False)
    layout = torch.channels_last if channels_last else torch.contiguous_format

    def game(kept: NDArray[np.bool_]) -> NDArray[Any]:
        logits = []
        for rows in chunks(range(len(kept)), recipe.batch_budget):
            # For each coalition, a mask of the input positions that it leaves out.
            hidden = torch.from_numpy(np.array([marks[~kept[row]].any(0) for row in rows])).to(inputs.device)
            if hidden.ndim < inputs.ndim:
                hidden = hidden.unsqueeze(1 if inputs.ndim == 4 else 2)  # an image's channels, or a vector's width
            batch = torch.where(hidden, baseline, inputs)
            logits.append(module(batch.contiguous(memory_format=layout)))
        return _outputs(torch.cat(logits), target)

    # Other coalitions than by removal, so that a pair is confirmed by two independent samples.
    return estimate_shapley(game, len(marks), 2 * index + 1 + _SEEDS_A_REPEAT * repeat, draws)


ABSENCES = (values_by_removal, values_by_baseline)
"""The two meanings of absence, in the order in which their values are stored."""


def spread(data: PartedData, twin: TrialModel) -> float:
    """Return the standard deviation, over the background, of a class's lead over the others."""
    background = data.examples("validation", range(data.size("validation")), 0)
    logits = twin.logits(background).cpu().double()
    centred = logits - logits.mean(1, keepdim=True)
    deviation = round(float(centred.std(0).mean()), _DECIMALS)
    floor = 10.0**-_DECIMALS * 100  # well above the rounding of the Shapley values
    return max(deviation, floor)


def count_parts(data: PartedData, index: int) -> int:
    return len(_marks(data.examples("test", [index], 0)))


def _marks(examples: Examples) -> NDArray[Any]:
    assert examples.truth is not None
    return examples.truth[0]["marks"]


def _outputs(logits: torch.Tensor, target: int) -> NDArray[Any]:
    if not logits.isfinite().all():
        raise BenchmarkError("The model returned values that are not finite, for an input that lacks some parts.")
    return logits[:, target].cpu().numpy()


def _rounded(values: Sequence[NDArray[Any]]) -> list[list[float]]:
    """Round for storage, to the same significant digits in any units."""
    largest = np.abs(values).max()
    decimals = _DIGITS - math.ceil(math.log10(largest)) if largest else 0
    return np.round(values, decimals).tolist()


def leads(estimate: ShapleyEstimate, margin: float | None, *, by_size: bool) -> NDArray[np.bool_]:
    """Return a matrix whose entry (i, j) says whether part i is clearly ahead of part j.

    The lead must exceed twice its standard error, and the margin. The default margin does not depend on the units.
    """
    amounts = abs(estimate.values) if by_size else estimate.values
    replicates = abs(estimate.replicates) if by_size else estimate.replicates
    if margin is None:
        margin = max(_SMALLEST_LEAD * abs(amounts).max(), _ROUNDING_ERROR * estimate.largest_output)
    errors = np.array([(replicates[:, [part]] - replicates).std(0) for part in range(len(amounts))])
    return amounts[:, None] - amounts > np.maximum(_STANDARD_ERRORS * errors, margin)
