"""From one method's maps on one trial to its per-sample scores."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.data import Examples
from .._core.errors import BenchmarkError
from .._core.metric import Details, Metric
from .._core.recipe import RATIONALE, SPECIAL_TOKENS
from .._core.records import Case, SampleScore, TrialScores
from .._training.runtime import device_name
from .attribute import Explained, Explanation
from .maps import pooled
from .measure import measure
from .observation import Observation
from .subject import Subject


def score(
    subject: Subject, explanation: Explanation, metrics: Sequence[Metric]
) -> tuple[TrialScores, dict[int, Observation]]:
    """The standard scores and those of `metrics`, and what was measured for each input."""
    samples, observations = [], {}
    for batch in explanation.batches:
        for position, (index, seen) in enumerate(zip(batch.indices, observe(subject, batch), strict=True)):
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
        device=device_name(subject.device),
    )
    return scores, observations


def observe(subject: Subject, batch: Explained) -> Iterator[Observation]:
    recipe, examples, axis = subject.trial.recipe, batch.examples, subject.modality.channel_axis
    by_position = pooled(batch.attributions, axis)
    signed = batch.attributions if axis is None else batch.attributions.sum(axis)
    flat = np.ones_like(by_position)
    heats, signs, counts = (recipe.features(subject.model, each, examples) for each in (by_position, signed, flat))
    special = SPECIAL_TOKENS in recipe.provides
    for at, heat in enumerate(heats):
        _require_reachable(examples, at, counts[at])
        details = Details(
            signed=signs[at],
            noncorrelating=examples.noncorrelating_at(at),
            twin=subject.trial.pair is not None,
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
    subject: Subject, scores: TrialScores, observations: dict[int, Observation], headline: str
) -> Iterator[Case]:
    """The best, the median and the worst."""
    ranked = sorted(scores.samples, key=lambda sample: sample.merit(headline), reverse=True)
    for position in sorted({0, len(ranked) // 2, len(ranked) - 1}):
        sample = ranked[position]
        illustration = subject.illustrate(sample.index, observations[sample.index].heat)
        yield Case(trial=subject.trial.name, sample=sample, illustration=illustration)
