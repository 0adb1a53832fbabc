"""Whether a result agrees with itself and with its task. Nothing is run."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import isclose
from typing import Any

import numpy as np

from .._base import registry
from .._contracts.metric import MetricInfo
from .._contracts.planted import LEAST_CONFIRMED, SIGNIFICANCE, PlantedRegions, chance_of
from .._contracts.task import Task, Trial, evidence_units, registered_task, stored_spec, truth_of
from .._contracts.truth import Certificate, out_of_limits
from .._methods.names import taken_by
from .._scores.evidence import Evidence
from .._scores.metric_lookup import across_models, metrics_of, registered_info, task_metrics
from .._scores.standard_metrics import SCORING_VERSION
from .._scores.summary import reading_keys, summarise
from .._store.records import Result
from .sample_rules import sample_faults


def faults(result: Result) -> list[str]:
    """Return the faults of the first check that finds any. Each check may assume that those before it passed."""
    for check in (_status_faults, _name_faults, _sample_faults, _trial_faults, _task_faults, _summary_faults):
        messages = list(check(result))
        if messages:
            return messages
    return []


def _status_faults(result: Result) -> Iterator[str]:
    if result.scoring_version > SCORING_VERSION:
        yield "it was scored by a later release; upgrade attribution-benchmark"
    if (result.status == "ok") != any(trial.scores for trial in result.trials):
        yield f"its status is {result.status}, but it holds {'no ' if result.status == 'ok' else ''}scores"


def _name_faults(result: Result) -> Iterator[str]:
    method = result.method
    name = method.name
    owner = taken_by(name)
    if owner and (name != owner or owner == "chance" or method.supplied):
        yield f"its name could be taken for {owner}'s"
    # A task from a package that is not installed here may have come with controls of its own.
    elif method.control != (name in registry.entries("control")) and (
        owner or result.task.name in registry.entries("task")
    ):
        yield f"it is marked as {'a control' if method.control else 'a method'}, which {name} is not"


def _sample_faults(result: Result) -> Iterator[str]:
    headline = result.task.headline
    across = across_models(headline)
    if across:
        needed = {across.metric}
    elif headline in {metric.name for metric in result.metrics}:
        needed = set()  # a metric that is not standard need not apply to every input
    else:
        needed = {headline}
    evidence = Evidence(result.trials)
    faults_by_sample = sample_faults(evidence, metrics_of(result), needed)
    start = 0
    for trial, samples in zip(evidence.trials, evidence.samples, strict=True):
        if len(set(samples.indices)) < len(samples):
            yield f"trial {trial.name} holds an input twice"
        if faults_by_sample:
            for position, index in enumerate(samples.indices, start):
                if position in faults_by_sample:
                    yield f"trial {trial.name}, sample {index}: {faults_by_sample[position]}"
                    break
        start += len(samples)


def _trial_faults(result: Result) -> Iterator[str]:
    if len({trial.name for trial in result.trials}) < len(result.trials):
        yield "it holds a trial twice"
    across = across_models(result.task.headline)
    if result.task.across_models != (across is not None):
        yield f"it describes its headline, {result.task.headline}, wrongly, or that metric is not installed"
    uncertified_pairs = {trial.pair for trial in result.trials if trial.pair and not trial.certificate.certified}
    for trial in result.trials:
        if not _follows(trial.certificate):
            yield f"trial {trial.name}: its certificate does not follow from its measurements"
        if across and across.measurement not in trial.certificate.measurements:
            yield f"trial {trial.name} lacks the measurement {across.measurement}"
        is_certified = trial.certificate.certified and trial.pair not in uncertified_pairs
        counts = result.task.across_models or is_certified
        if result.status == "ok" and (trial.counted != counts or (counts and not trial.scores)):
            yield f"trial {trial.name} is {'left out, though' if counts else 'counted, though not'} certified"


def _follows(certificate: Certificate) -> bool:
    within = not out_of_limits(certificate.measurements, certificate.limits)
    if certificate.accuracy is None or certificate.bar is None or certificate.natural_accuracy is None:
        untested = certificate.accuracy is None and certificate.bar is None and certificate.natural_accuracy is None
        return untested and certificate.certified == within
    if certificate.held_out < 1 or not 0 <= certificate.accuracy <= 1:
        return False
    correct = certificate.accuracy * certificate.held_out
    if not isclose(correct, round(correct), abs_tol=1e-6):
        return False
    p_value = chance_of(round(correct), certificate.held_out, certificate.natural_accuracy) or 0
    confirmed = certificate.confirmed is None or certificate.confirmed >= LEAST_CONFIRMED
    earned = certificate.accuracy >= certificate.bar and p_value < SIGNIFICANCE and confirmed and within
    return certificate.certified == earned and isclose(certificate.p_value or 0, p_value, abs_tol=1e-9)


def _task_faults(result: Result) -> Iterator[str]:
    """Compare a result with its task. Only a task that is installed, at the same version, can be compared."""
    claimed = result.task
    if claimed.name not in registry.entries("task"):
        return
    latest: Task = registry.load("task", claimed.name)
    if claimed.own_data:  # a task file may have a registered task's name, and its board then has its own standard
        return
    if claimed.version > latest.version:
        yield "its task is from a later release; upgrade attribution-benchmark"
    task = registered_task(claimed.name, claimed.version)
    if task is None:
        return
    described = ("headline", "ranked", "modality", "own_data")
    same_description = all(getattr(task, name) == getattr(claimed, name) for name in described)
    metric_names, expected, limits = _expected_of(task.name, task.version)
    expected_meanings = [_meaning(registered_info(name)) for name in metric_names]
    stated_meanings = [_meaning(metric) for metric in result.metrics[: len(metric_names)]]
    same_metrics = claimed.metrics == metric_names and expected_meanings == stated_meanings
    if not same_description or not same_metrics or result.source.name not in task.sources:
        yield f"it describes {task.name} wrongly"
    stated = []
    for trial in result.trials:
        accuracies = (trial.certificate.bar, trial.certificate.natural_accuracy)
        stated.append((trial.name, trial.manipulation, trial.pair, trial.unit, *accuracies, trial.spec))
    if any(trial.certificate.limits != limits.get(trial.name, {}) for trial in result.trials):
        yield f"its certificates have other limits than those of {task.name}"
    sizes = {len(trial.scores.samples) for trial in result.trials if trial.counted and trial.scores}
    if result.status == "ok" and claimed.complete and (stated != expected or not sizes <= {task.samples}):
        yield f"it claims to be complete, but its trials or samples are not those of {task.name}"
    elif result.status == "ok" and not claimed.complete and stated == expected and sizes == {task.samples}:
        yield f"it is marked as a partial run, but it has all the trials and samples of {task.name}"


@lru_cache(maxsize=4)  # results come one board after another
def _expected_of(name: str, version: int) -> tuple[tuple[str, ...], list[object], dict[str, object]]:
    """Return what a registered task's results must state: its metrics, its trials, and their certificates' limits."""
    task = registered_task(name, version)
    assert task is not None
    units = evidence_units(task.trials)
    trials: list[object] = [
        (trial.name, trial.manipulation, trial.pair, units[trial.name], *_accuracies(trial), stored_spec(trial))
        for trial in task.trials
    ]
    return task_metrics(task), trials, {trial.name: truth_of(trial).limits(trial.recipe) for trial in task.trials}


def _accuracies(trial: Trial) -> tuple[float | None, float | None]:
    """Return the bar and the natural accuracy that a trial's certificate must state."""
    if isinstance(truth_of(trial), PlantedRegions):
        return trial.bar, trial.data.natural_accuracy(trial.labelling)
    return None, None


def _meaning(metric: MetricInfo) -> object:
    return metric.name, metric.range, metric.readings, metric.for_selections, metric.checks


def _summary_faults(result: Result) -> Iterator[str]:
    recomputed = summarise(result.trials, result.task.headline, result.metrics)
    if recomputed and not _holds_its_readings(result, recomputed.readings):
        yield f"its {result.task.headline} is not that of its better reading"
    if recomputed and result.task.headline not in recomputed.metrics:
        yield f"it has no {result.task.headline}"
    claimed_json = result.summary.as_json() if result.summary else None
    recomputed_json = recomputed.as_json() if recomputed else None
    yield from _differences("summary", claimed_json, recomputed_json)


def _holds_its_readings(result: Result, readings: Mapping[str, str]) -> bool:
    """Return whether each metric that has readings is a copy of the one that counts."""
    keys = reading_keys(readings, result.metrics)
    evidence = Evidence(result.trials)
    return not keys or all(
        np.array_equal(table_of(*keys), table_of(*keys.values()), equal_nan=True)
        for table_of in (evidence.scores, evidence.chances)
    )


def _differences(path: str, claimed: Any, recomputed: Any) -> Iterator[str]:
    if isinstance(claimed, dict) and isinstance(recomputed, dict):
        for key in dict.fromkeys([*claimed, *recomputed]):
            yield from _differences(f"{path}.{key}", claimed.get(key), recomputed.get(key))
    elif isinstance(claimed, float) and isinstance(recomputed, float):
        if not isclose(claimed, recomputed, abs_tol=1e-7):
            yield f"{path} is {claimed:.6f}, but the per-sample scores give {recomputed:.6f}"
    elif claimed != recomputed:
        yield f"{path} does not follow from the per-sample scores"
