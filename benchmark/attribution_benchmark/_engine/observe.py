"""From a method's output, or from maps that were made elsewhere, to what metrics look at."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._base.errors import BenchmarkError, MethodError
from .._contracts.examples import Examples
from .._contracts.metric import Details, Metric
from .._contracts.model import RATIONALE, SPECIAL_TOKENS
from .._scores.measure import Observation, measure
from .._store.records import Case, SampleScore, TrialScores
from .explain import Explained, Explanation, as_array, pooled
from .open_trial import OpenTrial
from .runtime import device_name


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
            examples = opened.data.examples("test", [index], opened.trial.labelling)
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


def score(
    opened: OpenTrial, explanation: Explanation, metrics: Sequence[Metric]
) -> tuple[TrialScores, dict[int, Observation]]:
    """The standard scores and those of `metrics`, and what was measured for each input."""
    samples, observations = [], {}
    for batch in explanation.batches:
        for position, (index, seen) in enumerate(zip(batch.indices, observe(opened, batch), strict=True)):
            measured = measure(seen, metrics, index)
            observations[index] = seen
            samples.append(
                SampleScore(
                    index=index,
                    label=batch.examples.labels[position],
                    predicted=batch.targets[position],
                    edited=batch.examples.edited[position],
                    degenerate=measured.degenerate,
                    metrics=measured.metrics,
                    chance=measured.chance,
                )
            )
    scores = TrialScores(
        samples=tuple(samples),
        seconds=explanation.seconds,
        fit_seconds=explanation.fit_seconds,
        model_calls=explanation.model_calls,
        device=device_name(opened.device),
    )
    return scores, observations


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
        yield Observation(heat, examples.regions[at], details, flat_share)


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


def extreme_cases(
    opened: OpenTrial, scores: TrialScores, observations: dict[int, Observation], headline: str
) -> Iterator[Case]:
    """The best, the median and the worst."""
    ranked = sorted(scores.samples, key=lambda sample: sample.merit(headline), reverse=True)
    for position in sorted({0, len(ranked) // 2, len(ranked) - 1}):
        sample = ranked[position]
        illustration = opened.illustrate(sample.index, observations[sample.index].heat)
        yield Case(trial=opened.trial.name, sample=sample, illustration=illustration)
