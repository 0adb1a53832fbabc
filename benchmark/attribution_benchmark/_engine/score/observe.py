"""From a method's output, or from maps that were made elsewhere, to what metrics look at."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..._base.errors import BenchmarkError, MethodError
from ..._contracts.examples import Examples
from ..._contracts.illustration import Illustration
from ..._contracts.metric import Details, Metric, info_of
from ..._contracts.model import RATIONALE, SPECIAL_TOKENS
from ..._scores.measure import Observation
from ..._scores.summary import read_alone
from ..._store.records import TrialScores
from ..explain.attributor import Explained, Explanation, as_array, pooled
from ..open_trial import OpenTrial


def as_explanation(opened: OpenTrial, indices: Sequence[int], maps: Sequence[Any], name: str) -> Explanation:
    """`maps` has an array for each of `indices`. In an error, `name` is followed by the array's position."""
    by_index = {index: (at, each) for at, (index, each) in enumerate(zip(indices, maps, strict=True))}
    axis, batches = opened.modality.channel_axis, []
    for some in opened.batches(indices, opened.batch_size):
        batch = opened.present(some)
        shape, targets = tuple(batch.inputs.shape[1:]), batch.target.tolist()
        for place, index in enumerate(some):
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
    """One input's map as a batch of one. It may come as that already."""
    if isinstance(given, np.ndarray | torch.Tensor) and given.ndim == len(shape) + 1 and len(given) == 1:
        given = given[0]
    inner_axis = None if channel_axis is None else channel_axis - 1
    attributions = as_array(given, shape, inner_axis)[None]
    pooled(attributions, channel_axis)  # raises if the values are too large
    return attributions


def observe_all(opened: OpenTrial, explanation: Explanation) -> dict[int, Observation]:
    """By the input's index."""
    return {
        index: seen
        for batch in explanation.batches
        for index, seen in zip(batch.indices, observe(opened, batch), strict=True)
    }


def observe(opened: OpenTrial, batch: Explained) -> Iterator[Observation]:
    recipe, examples, axis = opened.trial.recipe, batch.examples, opened.modality.channel_axis
    by_position = pooled(batch.attributions, axis)
    signed = batch.attributions if axis is None else batch.attributions.sum(axis)
    flat = np.ones_like(by_position)
    heats, signs, counts = (recipe.features(opened.model, each, examples) for each in (by_position, signed, flat))
    special = SPECIAL_TOKENS in recipe.provides
    for at, heat in enumerate(heats):
        _require_reachable(examples, at, counts[at])
        details = Details(
            signed=signs[at],
            noncorrelating=examples.noncorrelating_at(at),
            twin=opened.trial.pair is not None,
            selected=int(np.count_nonzero(heat)) if batch.boolean and RATIONALE in recipe.provides else None,
            off_features=_share_left(by_position[at].sum(), heat.sum()) if special else None,
            truth=examples.truth[at] if examples.truth else {},
        )
        flat_share = _share_left(flat[at].sum(), counts[at].sum()) if special else None
        answer = opened.answers.get(batch.indices[at])
        yield Observation(
            heat,
            examples.regions[at],
            details,
            flat_share,
            label=int(examples.labels[at]),
            predicted=batch.targets[at],
            edited=bool(examples.edited[at]),
            unit=answer.unit if answer else None,
        )


def _require_reachable(examples: Examples, at: int, positions: NDArray[Any]) -> None:
    """`positions` counts the model's positions that each feature has. Without one, not even the answer scores 100."""
    region = examples.regions[at]
    if positions.shape != region.shape:
        raise BenchmarkError(
            f"A region has the shape {region.shape}, but the model's input has features {positions.shape}."
        )
    if len(lost := np.flatnonzero(region & (positions == 0))):
        name = f"{examples.names[at][lost[0]]!r}, " if examples.names else ""
        raise BenchmarkError(
            f"Part of an input's region never reaches the model, so no method could find it: {name}feature "
            f"{lost[0] + 1} of {region.size}. The model's tokenizer drops it, or cuts the input before it. "
            "Use shorter inputs, as with `max_words` in a task file, or plant words that it knows."
        )


def _share_left(total: float, taken: float) -> float:
    return max(float(1 - taken / total), 0) if total else 0


def extreme_pictures(
    opened: OpenTrial, scores: TrialScores, seen: Mapping[int, Observation], own: Sequence[Metric], headline: str
) -> dict[int, Illustration]:
    """Of the best, the median and the worst map, by the input's index."""
    ranked = sorted(read_alone(scores.samples, map(info_of, own)), key=lambda each: each.merit(headline), reverse=True)
    indices = [ranked[position].index for position in sorted({0, len(ranked) // 2, len(ranked) - 1})]
    return {index: opened.illustrate(index, seen[index].heat) for index in indices}


def faults_of(opened: OpenTrial, index: int, seen: Observation, headline: Metric | None) -> dict[str, str | None]:
    """By reading, since the whole task decides which one counts."""
    if headline is None or headline.fault is None:
        return {}
    (tags,) = opened.annotated(index)[0].tags or [{}]
    readings = {each: {"reading": each} for each in headline.readings} or {"": {}}
    return {name: headline.fault(seen.heat, seen.details, tags, **given) for name, given in readings.items()}
