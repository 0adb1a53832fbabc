"""Whether a result agrees with itself and with its task. Nothing is run."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import inf, isclose
from typing import Any

from .._base import registry
from .._contracts.metric import ATTR, PRECISION, MetricInfo
from .._contracts.planted import LEAST_CONFIRMED, SIGNIFICANCE, PlantedRegions, chance_of
from .._contracts.task import Task, Trial, evidence_units, stored_spec, truth_of
from .._contracts.truth import Certificate, out_of_limits
from .._methods.names import taken_by
from .._scores.attr_precision_recall import HEADLINE_PERCENT
from .._scores.metric_lookup import across_models, metrics_of, registered_info, task_metrics
from .._scores.standard_metrics import CONTRAST, FIXED_PERCENTS, ON_NONCORRELATING, POINTING, RECALL, SCORING_VERSION
from .._scores.summary import summarise, with_best_readings
from .._store.records import Result, SampleScore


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
    known = metrics_of(result)
    headline = result.task.headline
    across = across_models(headline)
    if across:
        needed = {across.metric}
    elif headline in {metric.name for metric in result.metrics}:
        needed = set()  # a metric that is not standard need not apply to every input
    else:
        needed = {headline}
    for trial in result.trials:
        samples = trial.scores.samples if trial.scores else ()
        if len({sample.index for sample in samples}) < len(samples):
            yield f"trial {trial.name} holds an input twice"
        for sample in samples:
            fault = sample_fault(sample, known, needed)
            if fault:
                yield f"trial {trial.name}, sample {sample.index}: {fault}"
                break


def _trial_faults(result: Result) -> Iterator[str]:
    if len({trial.name for trial in result.trials}) < len(result.trials):
        yield "it holds a trial twice"
    across = across_models(result.task.headline)
    if result.task.across_models != (across is not None):
        yield f"it describes its headline, {result.task.headline}, wrongly, or that metric is not installed"
    for trial in result.trials:
        if not _follows(trial.certificate):
            yield f"trial {trial.name}: its certificate does not follow from its measurements"
        if across and across.measurement not in trial.certificate.measurements:
            yield f"trial {trial.name} lacks the measurement {across.measurement}"
        twins = [other for other in result.trials if other is trial or (trial.pair and other.pair == trial.pair)]
        counts = result.task.across_models or all(twin.certificate.certified for twin in twins)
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
    task = latest.at_version(claimed.version)
    if task is None:
        return
    described = ("headline", "ranked", "modality", "own_data")
    same_description = all(getattr(task, name) == getattr(claimed, name) for name in described)
    metric_names = task_metrics(task)
    expected_meanings = [_meaning(registered_info(name)) for name in metric_names]
    stated_meanings = [_meaning(metric) for metric in result.metrics[: len(metric_names)]]
    same_metrics = claimed.metrics == metric_names and expected_meanings == stated_meanings
    if not same_description or not same_metrics or result.source.name not in task.sources:
        yield f"it describes {task.name} wrongly"
    units = evidence_units(task.trials)
    expected = [
        (trial.name, trial.manipulation, trial.pair, units[trial.name], *_accuracies(trial), stored_spec(trial))
        for trial in task.trials
    ]
    stated = []
    for trial in result.trials:
        accuracies = (trial.certificate.bar, trial.certificate.natural_accuracy)
        stated.append((trial.name, trial.manipulation, trial.pair, trial.unit, *accuracies, trial.spec))
    limits = {trial.name: truth_of(trial).limits(trial.recipe) for trial in task.trials}
    if any(trial.certificate.limits != limits.get(trial.name, {}) for trial in result.trials):
        yield f"its certificates have other limits than those of {task.name}"
    sizes = {len(trial.scores.samples) for trial in result.trials if trial.counted and trial.scores}
    if result.status == "ok" and claimed.complete and (stated != expected or not sizes <= {task.samples}):
        yield f"it claims to be complete, but its trials or samples are not those of {task.name}"
    elif result.status == "ok" and not claimed.complete and stated == expected and sizes == {task.samples}:
        yield f"it claims to be cut down, but it has all the trials and samples of {task.name}"


def _accuracies(trial: Trial) -> tuple[float | None, float | None]:
    """Return the bar and the natural accuracy that a trial's certificate must state."""
    if isinstance(truth_of(trial), PlantedRegions):
        return trial.bar, trial.data.natural_accuracy(trial.labelling)
    return None, None


def _meaning(metric: MetricInfo) -> object:
    return metric.name, metric.range, metric.readings, metric.for_selections, metric.checks


def _summary_faults(result: Result) -> Iterator[str]:
    if tuple(with_best_readings(result.trials, result.metrics)) != result.trials:
        yield f"its {result.task.headline} is not that of its better reading"
    recomputed = summarise(result.trials, result.task.headline, result.metrics)
    if recomputed and result.task.headline not in recomputed.metrics:
        yield f"it has no {result.task.headline}"
    claimed_json = result.summary.as_json() if result.summary else None
    recomputed_json = recomputed.as_json() if recomputed else None
    yield from _differences("summary", claimed_json, recomputed_json)


def _differences(path: str, claimed: Any, recomputed: Any) -> Iterator[str]:
    if isinstance(claimed, dict) and isinstance(recomputed, dict):
        for key in dict.fromkeys([*claimed, *recomputed]):
            yield from _differences(f"{path}.{key}", claimed.get(key), recomputed.get(key))
    elif isinstance(claimed, float) and isinstance(recomputed, float):
        if not isclose(claimed, recomputed, abs_tol=1e-7):
            yield f"{path} is {claimed:.6f}, but the per-sample scores give {recomputed:.6f}"
    elif claimed != recomputed:
        yield f"{path} does not follow from the per-sample scores"


_ROUNDING = 3e-6
_BUDGETS = {"": HEADLINE_PERCENT, **{f"@{percent}%": percent for percent in FIXED_PERCENTS}}


def sample_fault(sample: SampleScore, known: Mapping[str, MetricInfo], needed: set[str]) -> str | None:
    """Return the first rule that the stored scores of one input break, whichever map they came from.

    A chance level is a size: that of Attr% is the region's share of the features, and that of recall is the
    budget's share. So precision gives a count of hits at each budget, and these counts constrain one another.
    """
    needed = needed | {ATTR}
    for budget in _BUDGETS:
        needed.update((f"{PRECISION}{budget}", f"{RECALL}{budget}"))
    scored = sample.metrics.keys()
    if not (needed <= scored and scored == sample.chance.keys() and scored <= known.keys()):
        return "a score is missing, or is of an unknown metric"
    for name, value in (*sample.metrics.items(), *sample.chance.items()):
        least, greatest = known[name].range or (-inf, inf)
        if not least <= value <= greatest:
            return f"{name} or its chance level is out of range"
    return next(_chance_faults(sample.chance), None) or next(_score_faults(sample), None)


def _chance_faults(chance: Mapping[str, float]) -> Iterator[str]:
    region = chance[ATTR]
    alike = [chance[f"{PRECISION}{budget}"] for budget in _BUDGETS] + [chance.get(POINTING, region)]
    if (
        region <= 0
        or region + chance.get(ON_NONCORRELATING, 0) > 1 + _ROUNDING
        or not all(_equal(level, region) for level in alike)
    ):
        yield "its chance levels do not follow from one size of region"
    if (
        any(chance[f"{RECALL}@{percent}%"] < percent / 100 - _ROUNDING for percent in FIXED_PERCENTS)
        or chance[RECALL] <= 0
    ):
        yield "the chance level of its recall is not its budget"
    if CONTRAST in chance and not _equal(chance[CONTRAST], region - chance.get(ON_NONCORRELATING, 0)):
        yield "the chance level of contrast does not follow from the sizes of the two regions"


def _score_faults(sample: SampleScore) -> Iterator[str]:
    scores, chance = sample.metrics, sample.chance
    if sample.degenerate and not all(_equal(scores[name], chance[name]) for name in (ATTR, PRECISION)):
        yield "an all-zero map must score chance"
    # Each budget with its hits, both as shares of all the features.
    counts = {}
    for budget in _BUDGETS:
        budget_share = chance[f"{RECALL}{budget}"]
        counts[budget] = (budget_share, scores[f"{PRECISION}{budget}"] * budget_share)
    for budget, (_, hits) in counts.items():
        if not _equal(hits, scores[f"{RECALL}{budget}"] * chance[ATTR]):
            yield f"its recall{budget} does not follow from its precision{budget}"
    for (fewer, first), (more, second) in pairwise(sorted(counts.values())):
        if not -_ROUNDING <= second - first <= more - fewer + _ROUNDING:
            yield "its precisions at different budgets cannot come from one map"
    if CONTRAST in scores:
        budget_share, hits = counts[""]
        k = min(chance[RECALL], chance.get(ON_NONCORRELATING, 0))
        least = 2 * (hits - (budget_share - k)) - k - 3 * _ROUNDING
        greatest = hits + _ROUNDING
        if not least <= scores[CONTRAST] * k <= greatest:
            yield "its contrast does not fit its precision"


def _equal(first: float, second: float) -> bool:
    return abs(first - second) <= _ROUNDING
