"""Whether a result agrees with itself and with its task. Nothing is run."""

from collections.abc import Iterator
from math import isclose
from typing import Any

from scipy.special import bdtrc

from .._core import registry
from .._core.metric import info_of
from .._core.records import LEAST_CONFIRMED, SIGNIFICANCE, Certificate, Result, out_of_limits
from .._core.task import Task, at_version, evidence_units, stored_spec
from .._methods.reference import base_name, reserved_names
from .._scoring.metric_lookup import metrics_of, registered_metric
from .._scoring.readings import with_best_readings
from .._scoring.standard_metrics import ON_NONCORRELATING, SCORING_VERSION
from .._scoring.summary import summarise
from .sample_rules import sample_fault


def faults(result: Result) -> list[str]:
    """Each check may assume that those before it passed."""
    for check in (_status_faults, _name_faults, _sample_faults, _trial_faults, _task_faults, _summary_faults):
        if found := list(check(result)):
            return found
    return []


def _status_faults(result: Result) -> Iterator[str]:
    if result.scoring_version > SCORING_VERSION:
        yield "it was scored by a later release; upgrade attribution-benchmark"
    if (result.status == "ok") != any(trial.scores for trial in result.trials):
        yield f"its status is {result.status}, but it holds {'no ' if result.status == 'ok' else ''}scores"


def _name_faults(result: Result) -> Iterator[str]:
    method = result.method
    name = method.label.partition("[")[0]
    owner = reserved_names().get(base_name(name))
    if owner and (name != owner or owner == "chance" or method.supplied):
        yield f"its name could be taken for {owner}'s"
    # A task from a package that is not installed here may have come with controls of its own.
    elif method.control != (name in registry.entries("control")) and (
        owner or result.task.name in registry.entries("task")
    ):
        yield f"it is marked as {'a control' if method.control else 'a method'}, which {name} is not"


def _sample_faults(result: Result) -> Iterator[str]:
    known, task = metrics_of(result), result.task
    # A metric that is not standard need not apply to every input.
    own = task.headline in {metric.name for metric in result.metrics}
    needed = {ON_NONCORRELATING} if task.across_models else set() if own else {task.headline}
    for trial in result.trials:
        samples = trial.scores.samples if trial.scores else ()
        if len({sample.index for sample in samples}) < len(samples):
            yield f"trial {trial.name} holds an input twice"
        for sample in samples:
            if fault := sample_fault(sample, known, needed):
                yield f"trial {trial.name}, sample {sample.index}: {fault}"
                break


def _trial_faults(result: Result) -> Iterator[str]:
    if len({trial.name for trial in result.trials}) < len(result.trials):
        yield "it holds a trial twice"
    for trial in result.trials:
        if not _follows(trial.certificate):
            yield f"trial {trial.name}: its certificate does not follow from its measurements"
        if result.task.across_models and "drop" not in trial.certificate.measurements:
            yield f"trial {trial.name} lacks its drop in accuracy"
        twins = [other for other in result.trials if other is trial or (trial.pair and other.pair == trial.pair)]
        counts = result.task.across_models or all(twin.certificate.certified for twin in twins)
        if result.status == "ok" and (trial.counted != counts or (counts and not trial.scores)):
            yield f"trial {trial.name} is {'left out, though' if counts else 'counted, though not'} certified"


def _follows(certificate: Certificate) -> bool:
    correct, natural = certificate.accuracy * certificate.held_out, certificate.natural_accuracy
    if certificate.held_out < 1 or not (
        0 <= certificate.accuracy <= 1 and isclose(correct, round(correct), abs_tol=1e-6)
    ):
        return False
    p_value = float(bdtrc(round(correct) - 1, certificate.held_out, natural)) if natural < 1 else 0
    confirmed = certificate.confirmed is None or certificate.confirmed >= LEAST_CONFIRMED
    within = not out_of_limits(certificate.measurements, certificate.limits)
    earned = certificate.accuracy >= certificate.bar and p_value < SIGNIFICANCE and confirmed and within
    return certificate.certified == earned and isclose(certificate.p_value or 0, p_value, abs_tol=1e-9)


def _task_faults(result: Result) -> Iterator[str]:
    """Only a task that is installed, at the same version, can be compared."""
    claimed = result.task
    if claimed.name not in registry.entries("task"):
        return
    latest: Task = registry.load("task", claimed.name)
    if claimed.own_data:  # a task file may have a registered task's name, and its board then has its own standard
        return
    if claimed.version > latest.version:
        yield "its task is from a later release; upgrade attribution-benchmark"
    if (task := at_version(latest, claimed.version)) is None:
        return
    described = ("headline", "ranked", "modality", "metrics", "own_data")
    own = [info_of(registered_metric(name)) for name in task.metrics]
    same_metrics = [(each.name, each.range, each.readings) for each in own] == [
        (each.name, each.range, each.readings) for each in result.metrics[: len(own)]
    ]
    if (
        any(getattr(task, name) != getattr(claimed, name) for name in described)
        or not same_metrics
        or result.source.name not in task.sources
    ):
        yield f"it describes {task.name} wrongly"
    units = evidence_units(task.trials)
    expected = [
        (t.name, t.manipulation, t.pair, units[t.name], t.bar, t.data.natural_accuracy(t.labelling), stored_spec(t))
        for t in task.trials
    ]
    found = [
        (t.name, t.manipulation, t.pair, t.unit, t.certificate.bar, t.certificate.natural_accuracy, t.spec)
        for t in result.trials
    ]
    limits = {trial.name: trial.recipe.limits for trial in task.trials}
    if any(trial.certificate.limits != limits.get(trial.name, {}) for trial in result.trials):
        yield f"its certificates have other limits than those of {task.name}"
    sizes = {len(trial.scores.samples) for trial in result.trials if trial.counted and trial.scores}
    if result.status == "ok" and claimed.complete and (found != expected or not sizes <= {task.samples}):
        yield f"it claims to be complete, but its trials or samples are not those of {task.name}"
    elif result.status == "ok" and not claimed.complete and found == expected and sizes == {task.samples}:
        yield f"it claims to be cut down, but it has all the trials and samples of {task.name}"


def _summary_faults(result: Result) -> Iterator[str]:
    if tuple(with_best_readings(result.trials, result.metrics)) != result.trials:
        yield f"its {result.task.headline} is not that of its better reading"
    recomputed = summarise(result.trials, result.task.headline, result.metrics)
    if recomputed and result.task.headline not in recomputed.metrics:
        yield f"it has no {result.task.headline}"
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
