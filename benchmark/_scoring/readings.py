"""Metrics that read a map in several ways. The reading with the highest mean over a task counts."""

from collections.abc import Iterable, Mapping, Sequence

from .._core.records import MetricInfo, SampleScore, TrialResult, TrialScores
from .summary import Evidence, best_readings, gather


def with_best_readings(trials: Sequence[TrialResult], metrics: Iterable[MetricInfo]) -> list[TrialResult]:
    """Each sample gets the metric under its own name, copied from the task's best reading."""
    keys = _best_keys(gather(trials), metrics)
    return [trial.model_copy(update={"scores": trial.scores and _read(trial.scores, keys)}) for trial in trials]


def read_alone(scores: TrialScores, metrics: Iterable[MetricInfo]) -> TrialScores:
    """The same by one trial's best reading, which serves only to pick and caption its examples."""
    return _read(scores, _best_keys({"": {"": list(scores.samples)}}, metrics))


def _best_keys(evidence: Evidence, metrics: Iterable[MetricInfo]) -> dict[str, str]:
    known = {metric.name: metric for metric in metrics}
    return {name: known[name].key(reading) for name, reading in best_readings(evidence, known.values()).items()}


def _read(scores: TrialScores, keys: Mapping[str, str]) -> TrialScores:
    def read(sample: SampleScore) -> SampleScore:
        parts = {"metrics": sample.metrics, "chance": sample.chance}
        copied = {
            part: values | {name: values[key] for name, key in keys.items() if key in values}
            for part, values in parts.items()
        }
        return sample.model_copy(update=copied)

    return scores.model_copy(update={"samples": tuple(map(read, scores.samples))}) if keys else scores
