"""From a method's output, or from maps that were made elsewhere, to what metrics look at."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..._base.errors import BenchmarkError, MethodError
from ..._contracts.examples import Examples
from ..._contracts.metric import Details
from ..._contracts.model import RATIONALE, SPECIAL_TOKENS
from ..._scores.measure import Observation
from ..explain.attributor import Explained, Explanation, as_array, pooled
from ..open_trial import OpenTrial


def as_explanation(opened: OpenTrial, indices: Sequence[int], maps: Sequence[Any], name: str) -> Explanation:
    """Check maps that were made elsewhere, and wrap them as a method's explanation.

    `maps` has an array for each of `indices`. In an error, `name` is followed by the array's position.
    """
    by_index = {}
    for position, (index, given) in enumerate(zip(indices, maps, strict=True)):
        by_index[index] = position, given
    axis = opened.modality.channel_axis
    batches = []
    for batch_indices in opened.batches(indices, opened.batch_size):
        batch = opened.present(batch_indices)
        shape = tuple(batch.inputs.shape[1:])
        targets = batch.target.tolist()
        for place, index in enumerate(batch_indices):
            position, given = by_index[index]
            try:
                attributions = _as_batch(given, shape, axis)
            except MethodError as error:
                raise BenchmarkError(f"{name}{position} {str(error).replace('it returned', 'has')}.") from error
            examples = opened.examples([index])
            boolean = given.dtype in (torch.bool, bool)
            batches.append(Explained([index], examples, [targets[place]], attributions, boolean))
    return Explanation(batches)


def _as_batch(given: Any, shape: tuple[int, ...], channel_axis: int | None) -> Any:
    """Return one input's map as a batch of one. It may come as that already."""
    if isinstance(given, np.ndarray | torch.Tensor) and given.ndim == len(shape) + 1 and len(given) == 1:
        given = given[0]
    inner_axis = None if channel_axis is None else channel_axis - 1
    attributions = as_array(given, shape, inner_axis)[None]
    pooled(attributions, channel_axis)  # raises if the values are too large
    return attributions


def observe_all(opened: OpenTrial, explanation: Explanation) -> dict[int, Observation]:
    """Return the observation of each input, by the input's index."""
    observations = {}
    for batch in explanation.batches:
        for index, seen in zip(batch.indices, observe(opened, batch), strict=True):
            observations[index] = seen
    return observations


def observe(opened: OpenTrial, batch: Explained) -> Iterator[Observation]:
    recipe = opened.trial.recipe
    examples = batch.examples
    axis = opened.modality.channel_axis
    by_position = pooled(batch.attributions, axis)
    signed = batch.attributions if axis is None else batch.attributions.sum(axis)
    flat = np.ones_like(by_position)
    heats = recipe.features(opened.model, by_position, examples)
    signs = recipe.features(opened.model, signed, examples)
    counts = recipe.features(opened.model, flat, examples)
    has_special_tokens = SPECIAL_TOKENS in recipe.provides
    is_rationale = batch.boolean and RATIONALE in recipe.provides
    for row, heat in enumerate(heats):
        _require_reachable(examples, row, counts[row])
        details = Details(
            signed=signs[row],
            noncorrelating=examples.noncorrelating_at(row),
            twin=opened.trial.pair is not None,
            selected=int(np.count_nonzero(heat)) if is_rationale else None,
            off_features=_share_left(by_position[row].sum(), heat.sum()) if has_special_tokens else None,
            truth=examples.truth[row] if examples.truth else {},
        )
        flat_share = _share_left(flat[row].sum(), counts[row].sum()) if has_special_tokens else None
        answer = opened.answers.get(batch.indices[row])
        yield Observation(
            heat,
            examples.regions[row],
            details,
            flat_share,
            label=int(examples.labels[row]),
            predicted=batch.targets[row],
            edited=bool(examples.edited[row]),
            unit=answer.unit if answer else None,
        )


def _require_reachable(examples: Examples, row: int, positions: NDArray[Any]) -> None:
    """Raise if a feature of the effective region never reaches the model.

    `positions` counts the model's positions that each feature has. Without one, not even the ground truth scores 100.
    """
    region = examples.regions[row]
    if positions.shape != region.shape:
        raise BenchmarkError(
            f"A region has the shape {region.shape}, but the model's input has features {positions.shape}."
        )
    lost = np.flatnonzero(region & (positions == 0))
    if len(lost):
        name = f"{examples.names[row][lost[0]]!r}, " if examples.names else ""
        raise BenchmarkError(
            f"Part of an input's region never reaches the model, so no method could find it: {name}feature "
            f"{lost[0] + 1} of {region.size}. The model's tokenizer drops it, or cuts the input before it. "
            "Use shorter inputs, as with `max_words` in a task file, or plant words that it knows."
        )


def _share_left(total: float, taken: float) -> float:
    return max(float(1 - taken / total), 0) if total else 0
