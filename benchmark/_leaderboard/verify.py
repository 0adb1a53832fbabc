"""Whether a result is what it claims to be."""

from collections.abc import Iterator
from math import inf, isclose
from typing import Any

from .._core import registry
from .._core.records import ATTR, LEAST_CONFIRMED, PRECISION, SIGNIFICANCE, Result
from .._core.task import Task, stored_spec
from .._scoring.metric_lookup import metrics_of
from .._scoring.standard_metrics import ON_NONCORRELATING, SCORING_VERSION
from .._scoring.summary import summarise


def faults(result: Result) -> list[str]:
    """From the file alone; nothing is run."""
    return [*_sample_faults(result)] or [*_trial_faults(result), *_task_faults(result), *_summary_faults(result)]


def _sample_faults(result: Result) -> Iterator[str]:
    ranges = {name: metric.range or (-inf, inf) for name, metric in metrics_of(result).items()}
    needed = {ATTR, PRECISION, ON_NONCORRELATING if result.task.across_models else result.task.headline}
    for trial in result.trials:
        if result.task.across_models and "drop" not in trial.certificate.measurements:
            yield f"trial {trial.name} lacks its drop in accuracy"
        for sample in trial.scores.samples if trial.scores else ():
            described = needed <= sample.metrics.keys() == sample.chance.keys() <= ranges.keys()
            if not (described and all(ranges[n][0] <= value <= ranges[n][1] for n, value in sample.metrics.items())):
                yield f"trial {trial.name}, sample {sample.index}: a score is missing or out of range"
                break


def _trial_faults(result: Result) -> Iterator[str]:
    for trial in result.trials:
        certificate = trial.certificate
        if certificate.certified != (
            certificate.accuracy >= certificate.bar
            and (certificate.p_value or 0) < SIGNIFICANCE
            and (certificate.confirmed is None or certificate.confirmed >= LEAST_CONFIRMED)
        ):
            yield f"trial {trial.name}: its certificate does not follow from its measurements"
        twins = [other for other in result.trials if other is trial or (trial.pair and other.pair == trial.pair)]
        counts = result.task.across_models or all(twin.certificate.certified for twin in twins)
        if result.status == "ok" and (trial.counted != counts or (counts and not trial.scores)):
            yield f"trial {trial.name} is {'left out, though' if counts else 'counted, though not'} certified"


def _task_faults(result: Result) -> Iterator[str]:
    """Only a task that is installed, at the same version, can be compared."""
    if result.task.name not in registry.entries("task"):
        return
    task: Task = registry.load("task", result.task.name)
    if task.own_data or task.version != result.task.version:
        return
    if (task.headline, task.ranked, task.modality) != (result.task.headline, result.task.ranked, result.task.modality):
        yield f"it describes {task.name} wrongly"
    expected = [(trial.name, trial.manipulation, trial.bar, stored_spec(trial)) for trial in task.trials]
    found = [(trial.name, trial.manipulation, trial.certificate.bar, trial.spec) for trial in result.trials]
    sizes = {len(trial.scores.samples) for trial in result.trials if trial.scores}
    if result.status == "ok" and result.task.complete and (found != expected or sizes != {task.samples}):
        yield f"it claims to be complete, but its trials or samples are not those of {task.name}"


def _summary_faults(result: Result) -> Iterator[str]:
    if result.scoring_version > SCORING_VERSION:
        yield "it was scored by a later release; upgrade attribution-benchmark"
        return
    recomputed = summarise(result.trials, result.task.headline, result.metrics)
    yield from _differences("summary", *(each and each.as_json() for each in (result.summary, recomputed)))


def _differences(path: str, claimed: Any, found: Any) -> Iterator[str]:
    if isinstance(claimed, dict) and isinstance(found, dict):
        for key in dict.fromkeys([*claimed, *found]):
            yield from _differences(f"{path}.{key}", claimed.get(key), found.get(key))
    elif isinstance(claimed, float) and isinstance(found, float):
        if not isclose(claimed, found, abs_tol=1e-7):
            yield f"{path} is {claimed:.6f}, but the per-sample scores give {found:.6f}"
    elif claimed != found:
        yield f"{path} does not follow from the per-sample scores"
