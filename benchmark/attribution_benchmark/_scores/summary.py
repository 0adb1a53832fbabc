"""Summaries: pure functions of stored per-sample scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from statistics import fmean

from .._contracts.metric import MetricInfo
from .._store.records import Estimate, Result, SampleScore, Summary, TrialResult
from .intervals import UnitMeans, mean_over_units, stratified_mean
from .metric_lookup import across_models, described, standard_infos

Evidence = dict[str, dict[str, list[SampleScore]]]
"""For each manipulation, the samples of each unit: a model, a pair of twins, the heads of one trunk, or inputs that a
truth puts together."""


def summarise(trials: Sequence[TrialResult], headline: str, metrics: Sequence[MetricInfo] = ()) -> Summary | None:
    """`metrics` describes those that are not standard."""
    evidence = gather(trials)
    if not evidence:
        return None
    samples, over_trials, known = _samples(evidence), has_repeats(evidence), described(metrics)
    return Summary(
        samples=len(samples),
        degenerate=sum(sample.degenerate for sample in samples),
        interval_over="trials" if over_trials else "samples",
        metrics=_estimates(evidence, over_trials, known, budgets=True) | _across_models(trials, headline),
        present=_estimates(gather(trials, lambda sample: sample.edited), over_trials, known),
        absent=_estimates(gather(trials, lambda sample: not sample.edited), over_trials, known),
        by_manipulation={name: _estimates({name: units}, over_trials, known) for name, units in evidence.items()},
        readings=best_readings(evidence, metrics),
    )


def headline_of(result: Result) -> Estimate:
    assert result.summary
    return result.summary.metrics[result.task.headline]


def gather(trials: Sequence[TrialResult], keep: Callable[[SampleScore], bool] = lambda sample: True) -> Evidence:
    evidence: Evidence = {}
    for trial in trials:
        if trial.counted and trial.scores:
            for sample in filter(keep, trial.scores.samples):
                evidence.setdefault(trial.manipulation, {}).setdefault(sample.unit or trial.unit, []).append(sample)
    return evidence


def has_repeats(evidence: Evidence) -> bool:
    return any(len(units) > 1 for units in evidence.values())


def interval(evidence: Evidence, metric: str, over_trials: bool) -> tuple[float, float | None]:
    """The mean of the manipulations' means, and the half-width of its interval."""
    if over_trials:
        mean = mean_over_units(unit_means(evidence, metric))
    else:
        strata = _having(evidence, metric).values()
        mean = stratified_mean(
            [[value for unit in units.values() for value in _by_input(unit, metric)] for units in strata]
        )
    return mean.value, mean.half_width


def unit_means(evidence: Evidence, metric: str) -> UnitMeans:
    return {
        name: {unit: fmean(_by_input(samples, metric)) for unit, samples in units.items()}
        for name, units in _having(evidence, metric).items()
    }


def best_readings(evidence: Evidence, metrics: Iterable[MetricInfo]) -> dict[str, str]:
    """For each metric that has readings, the one with the highest mean. The first wins a tie."""
    best = {}
    for metric in metrics:
        keys = {reading: metric.key(reading) for reading in metric.readings if _having(evidence, metric.key(reading))}
        means = {reading: round(interval(evidence, key, has_repeats(evidence))[0], 9) for reading, key in keys.items()}
        if means:
            best[metric.name] = max(means, key=means.__getitem__)
    return best


def _samples(evidence: Evidence) -> list[SampleScore]:
    return [sample for units in evidence.values() for samples in units.values() for sample in samples]


def _by_input(unit: Sequence[SampleScore], metric: str) -> list[float]:
    """Twins explain the same inputs, and their two scores of one input are one observation."""
    values = defaultdict(list)
    for sample in unit:
        values[sample.index].append(sample.metrics[metric])
    return [fmean(pair) for pair in values.values()]


def _having(evidence: Evidence, metric: str) -> Evidence:
    """The samples to which a metric applies."""
    kept = {
        name: {
            unit: having for unit, samples in units.items() if (having := [s for s in samples if metric in s.metrics])
        }
        for name, units in evidence.items()
    }
    return {name: units for name, units in kept.items() if units}


def _estimates(
    evidence: Evidence, over_trials: bool, known: Mapping[str, MetricInfo], *, budgets: bool = False
) -> dict[str, Estimate]:
    """A standard metric is estimated if every sample has it, and any other over the samples that do."""
    samples = _samples(evidence)
    estimates = {}
    for metric in dict.fromkeys(name for sample in samples for name in sample.metrics):
        partial = metric in standard_infos() and not all(metric in sample.metrics for sample in samples)
        if partial or ("@" in metric and not budgets):
            continue
        mean, half = interval(evidence, metric, over_trials)
        strata = [units.values() for units in _having(evidence, metric).values()]
        chance = fmean(fmean(fmean(sample.chance[metric] for sample in unit) for unit in units) for units in strata)
        least, greatest = known[metric].range or (-inf, inf)
        low, high = (None, None) if half is None else (max(mean - half, least), min(mean + half, greatest))
        estimates[metric] = Estimate(mean=mean, low=low, high=high, chance=chance)
    return estimates


def _across_models(trials: Sequence[TrialResult], headline: str) -> dict[str, Estimate]:
    if (across := across_models(headline)) is None:
        return {}
    means, measurements = [], []
    for trial in trials:
        if trial.scores:
            means.append(fmean(sample.metrics[across.metric] for sample in trial.scores.samples))
            measurements.append(trial.certificate.measurements[across.measurement])
    score, low, high = across.compute(means, measurements)
    return {headline: Estimate(mean=score, low=low, high=high, chance=0)}


def with_best_readings(trials: Sequence[TrialResult], metrics: Iterable[MetricInfo]) -> list[TrialResult]:
    """Each sample gets the metric under its own name, copied from the task's best reading."""
    keys = _best_keys(gather(trials), metrics)

    def read(trial: TrialResult) -> TrialResult:
        if trial.scores is None or not keys:
            return trial
        scores = trial.scores.model_copy(update={"samples": _read(trial.scores.samples, keys)})
        return trial.model_copy(update={"scores": scores})

    return list(map(read, trials))


def read_alone(samples: Sequence[SampleScore], metrics: Iterable[MetricInfo]) -> tuple[SampleScore, ...]:
    """The same by one trial's best reading, which serves only to pick and caption its examples."""
    return _read(samples, _best_keys({"": {"": list(samples)}}, metrics))


def _best_keys(evidence: Evidence, metrics: Iterable[MetricInfo]) -> dict[str, str]:
    known = {metric.name: metric for metric in metrics}
    return {name: known[name].key(reading) for name, reading in best_readings(evidence, known.values()).items()}


def _read(samples: Sequence[SampleScore], keys: Mapping[str, str]) -> tuple[SampleScore, ...]:
    def read(sample: SampleScore) -> SampleScore:
        parts = {"metrics": sample.metrics, "chance": sample.chance}
        copied = {
            part: values | {name: values[key] for name, key in keys.items() if key in values}
            for part, values in parts.items()
        }
        return sample.model_copy(update=copied)

    return tuple(map(read, samples))


def by_task(results: Iterable[Result]) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = {}
    for result in results:
        grouped.setdefault(result.task.name, []).append(result)
    return grouped
