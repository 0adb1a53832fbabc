"""The report's pictures of a method: its best, median and worst maps on one model, and one map on several."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from ..._contracts.metric import ATTR, PRECISION, SIGNED, Metric, info_of
from ..._scores.measure import Observation
from ..._store.entries import Drawn, Scored
from ..._store.records import Case, Gallery, Result, TrialResult, TrialScores
from ..._store.samples import SampleScore
from ..open_trial import OpenTrial
from .example import scaled

_ONLY_READING = ""


def draw_extremes(
    opened: OpenTrial, scores: TrialScores, seen: Mapping[int, Observation], headline: str, metrics: Sequence[Metric]
) -> dict[str, tuple[Drawn, ...]]:
    """Draw one trial's best, median and worst map under each of the headline's readings.

    All are kept, since the whole task decides which reading counts.
    """
    metric = next((metric for metric in metrics if metric.name == headline), None)
    keys = {_ONLY_READING: headline}
    if metric and metric.readings:
        keys = {reading: info_of(metric).key(reading) for reading in metric.readings}
    extremes = {}
    for reading, key in keys.items():
        ranked = sorted(scores.samples, key=lambda sample: _merit(sample, key), reverse=True)
        indices = [ranked[position].index for position in (0, len(ranked) // 2, -1)]
        extremes[reading] = tuple(_drawn(opened, index, seen[index], metric, reading) for index in indices)
    return extremes


def draw_first(opened: OpenTrial, scores: TrialScores, seen: Mapping[int, Observation]) -> Drawn:
    """Draw the map of the first input that has a manipulation. Models of one dataset thus show the same input."""
    index = max(scores.samples, key=lambda sample: sample.edited).index
    return _drawn(opened, index, seen[index], None, _ONLY_READING)


def _merit(sample: SampleScore, key: str) -> tuple[float, float]:
    """Order samples by one score, and ties by Attr%. A headline across models has no score for a sample."""
    return sample.metrics.get(key, sample.metrics[PRECISION]), sample.metrics[ATTR]


def _drawn(opened: OpenTrial, index: int, seen: Observation, headline: Metric | None, reading: str) -> Drawn:
    examples, caption = opened.annotated(index)
    if reading == SIGNED:
        illustration = opened.modality.illustrate_signed(examples, 0, scaled(seen.details.signed))
        illustration = illustration.model_copy(update={"caption": caption or illustration.caption})
    else:
        illustration = opened.illustrate(index, seen.heat)
    fault = None
    if headline and headline.fault:
        (tags,) = examples.tags or [{}]
        options = {"reading": reading} if reading else {}
        fault = headline.fault(seen.heat, seen.details, tags, **options)
    return Drawn(index=index, illustration=illustration, fault=fault)


def gallery_of(result: Result, scored: Mapping[str, Scored]) -> Gallery | None:
    """Return the gallery of one model: of those that were drawn, the worst under the method's worst manipulation."""
    if result.summary is None:
        return None
    headline = result.task.headline
    parts = result.summary.by_manipulation

    def weakness(trial: TrialResult) -> tuple[float, float]:
        assert trial.scores
        of_manipulation = parts.get(trial.manipulation, {}).get(headline)
        of_model = fmean(_merit(sample, headline)[0] for sample in trial.scores.samples)
        return of_manipulation.mean if of_manipulation else 0, of_model

    drawn_trials = [trial for trial in result.trials if trial.counted and trial.scores and scored[trial.name].extremes]
    if not drawn_trials:
        return None
    trial = min(drawn_trials, key=weakness)
    assert trial.scores
    reading = result.summary.readings.get(headline, _ONLY_READING)
    return Gallery(
        cases=tuple(_case(trial, drawn) for drawn in scored[trial.name].extremes[reading]),
        inputs=len(trial.scores.samples),
        signed=reading == SIGNED,
        illustrated=tuple(_illustrated_cases(result, scored)),
    )


def _illustrated_cases(result: Result, scored: Mapping[str, Scored]) -> Iterator[Case]:
    for trial in result.trials:
        drawn = scored[trial.name].illustrated if trial.scores else None
        if drawn:
            yield _case(trial, drawn)


def _case(trial: TrialResult, drawn: Drawn) -> Case:
    assert trial.scores
    samples = trial.scores.samples
    sample = samples[samples.indices.index(drawn.index)]
    return Case(trial=trial.name, sample=sample, illustration=drawn.illustration, fault=drawn.fault)
