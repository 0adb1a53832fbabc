"""Summaries: pure functions of stored per-sample scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from math import fsum, inf
from statistics import fmean
from typing import NamedTuple

from .._contracts.metric import MetricInfo
from .._store.records import Estimate, Result, SampleScore, Summary, TrialResult
from .intervals import UnitMeans, mean_over_units, stratified_mean
from .metric_lookup import across_models, described, standard_infos

Evidence = dict[str, dict[str, list[SampleScore]]]
"""For each manipulation, the samples of each unit: a model, a pair of twins, the heads of one backbone, or inputs
that a truth puts together."""


Observations = dict[str, dict[str, list[float]]]
"""For each manipulation and unit, one metric's value on each input."""


class _Column(NamedTuple):
    """One metric in one manipulation, over the samples to which it applies."""

    observations: dict[str, list[float]]
    chance: float
    is_whole: bool


def summarise(trials: Sequence[TrialResult], headline: str, metrics: Sequence[MetricInfo] = ()) -> Summary | None:
    """Summarise the counted trials' scores. `metrics` describes those that are not standard."""
    evidence = gather(trials)
    if not evidence:
        return None
    samples = _samples(evidence)
    over_trials = has_repeats(evidence)
    known = described(metrics)
    columns = _columns(evidence)

    def where_edited(edited: bool) -> dict[str, Estimate]:
        if all(sample.edited == edited for sample in samples):
            return _estimates(columns, over_trials, known)
        subset = gather(trials, lambda sample: sample.edited == edited)
        return _estimates(_columns(subset), over_trials, known)

    return Summary(
        samples=len(samples),
        degenerate=sum(sample.degenerate for sample in samples),
        interval_over="trials" if over_trials else "samples",
        metrics=_estimates(columns, over_trials, known, budgets=True) | _across_models(trials, headline),
        present=where_edited(True),
        absent=where_edited(False),
        by_manipulation={name: _estimates({name: part}, over_trials, known) for name, part in columns.items()},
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
                units = evidence.setdefault(trial.manipulation, {})
                units.setdefault(sample.unit or trial.unit, []).append(sample)
    return evidence


def has_repeats(evidence: Evidence) -> bool:
    return any(len(units) > 1 for units in evidence.values())


def observations(evidence: Evidence, metric: str) -> Observations:
    """Return one metric's values, on the samples to which it applies."""
    observed = {name: _observations(units, metric) for name, units in evidence.items()}
    return {name: units for name, units in observed.items() if units}


def interval(observed: Observations, over_trials: bool) -> tuple[float, float | None]:
    """Return the mean of the manipulations' means, and the half-width of its interval."""
    if over_trials:
        mean = mean_over_units(unit_means(observed))
    else:
        pooled = [list(chain.from_iterable(units.values())) for units in observed.values()]
        mean = stratified_mean(pooled)
    return mean.value, mean.half_width


def unit_means(observed: Observations) -> UnitMeans:
    return {name: {unit: fmean(values) for unit, values in units.items()} for name, units in observed.items()}


def by_input(scores: Iterable[tuple[int, float]]) -> list[float]:
    """Average (index, value) pairs by index. Twins explain the same inputs, so their two scores are one observation."""
    values = defaultdict(list)
    for index, value in scores:
        values[index].append(value)
    return [fsum(pair) / len(pair) for pair in values.values()]


def best_readings(evidence: Evidence, metrics: Iterable[MetricInfo]) -> dict[str, str]:
    """Return the reading with the highest mean, for each metric that has readings. The first wins a tie.

    A metric that checks another takes that one's reading.
    """
    best: dict[str, str] = {}
    for metric in metrics:
        means = {}
        for reading in metric.readings:
            observed = observations(evidence, metric.key(reading))
            if observed:
                mean, _ = interval(observed, has_repeats(evidence))
                means[reading] = round(mean, 9)
        if metric.checks and best.get(metric.checks) in means:
            best[metric.name] = best[metric.checks]
        elif means:
            best[metric.name] = max(means, key=lambda reading: means[reading])
    return best


def _samples(evidence: Evidence) -> list[SampleScore]:
    samples = []
    for units in evidence.values():
        for unit_samples in units.values():
            samples.extend(unit_samples)
    return samples


def _observations(units: Mapping[str, Sequence[SampleScore]], metric: str) -> dict[str, list[float]]:
    observed = {}
    for unit, samples in units.items():
        values = by_input([(sample.index, sample.metrics[metric]) for sample in samples if metric in sample.metrics])
        if values:
            observed[unit] = values
    return observed


def _columns(evidence: Evidence) -> dict[str, dict[str, _Column]]:
    columns = {}
    for name, units in evidence.items():
        samples = chain.from_iterable(units.values())
        metrics = dict.fromkeys(chain.from_iterable(sample.metrics for sample in samples))
        columns[name] = {metric: _column(units, metric) for metric in metrics}
    return columns


def _column(units: Mapping[str, Sequence[SampleScore]], metric: str) -> _Column:
    unit_chances = []
    is_whole = True
    for samples in units.values():
        chances = [sample.chance[metric] for sample in samples if metric in sample.metrics]
        if chances:
            unit_chances.append(fmean(chances))
        if len(chances) < len(samples):
            is_whole = False
    return _Column(_observations(units, metric), fmean(unit_chances), is_whole)


def _estimates(
    columns: Mapping[str, Mapping[str, _Column]],
    over_trials: bool,
    known: Mapping[str, MetricInfo],
    *,
    budgets: bool = False,
) -> dict[str, Estimate]:
    """Estimate each standard metric that every sample has, and any other metric over the samples that have it."""
    estimates = {}
    for metric in dict.fromkeys(chain.from_iterable(columns.values())):
        having = {name: part[metric] for name, part in columns.items() if metric in part}
        is_whole = len(having) == len(columns) and all(column.is_whole for column in having.values())
        if metric in standard_infos() and not is_whole:
            continue
        if "@" in metric and not budgets:
            continue
        mean, half = interval({name: column.observations for name, column in having.items()}, over_trials)
        chance = fmean(column.chance for column in having.values())
        least, greatest = known[metric].range or (-inf, inf)
        low = high = None
        if half is not None:
            low = max(mean - half, least)
            high = min(mean + half, greatest)
        estimates[metric] = Estimate(mean=mean, low=low, high=high, chance=chance)
    return estimates


def _across_models(trials: Sequence[TrialResult], headline: str) -> dict[str, Estimate]:
    across = across_models(headline)
    if across is None:
        return {}
    means, measurements = [], []
    for trial in trials:
        if trial.scores:
            means.append(fmean(sample.metrics[across.metric] for sample in trial.scores.samples))
            measurements.append(trial.certificate.measurements[across.measurement])
    score, low, high = across.compute(means, measurements)
    return {headline: Estimate(mean=score, low=low, high=high, chance=0)}


def with_best_readings(trials: Sequence[TrialResult], metrics: Iterable[MetricInfo]) -> list[TrialResult]:
    """Give each sample each metric under its own name, copied from the task's best reading."""
    keys = _best_keys(gather(trials), metrics)

    def read(trial: TrialResult) -> TrialResult:
        if trial.scores is None or not keys:
            return trial
        scores = trial.scores.model_copy(update={"samples": _read(trial.scores.samples, keys)})
        return trial.model_copy(update={"scores": scores})

    return list(map(read, trials))


def read_alone(samples: Sequence[SampleScore], metrics: Iterable[MetricInfo]) -> tuple[SampleScore, ...]:
    """Do as `with_best_readings` by one trial's best reading, which serves only to pick and caption its examples."""
    return _read(samples, _best_keys({"": {"": list(samples)}}, metrics))


def _best_keys(evidence: Evidence, metrics: Iterable[MetricInfo]) -> dict[str, str]:
    known = {metric.name: metric for metric in metrics}
    return {name: known[name].key(reading) for name, reading in best_readings(evidence, known.values()).items()}


def _read(samples: Sequence[SampleScore], keys: Mapping[str, str]) -> tuple[SampleScore, ...]:
    def with_copies(values: Mapping[str, float]) -> dict[str, float]:
        copies = {name: values[key] for name, key in keys.items() if key in values}
        return {**values, **copies}

    def read(sample: SampleScore) -> SampleScore:
        return sample.model_copy(update={"metrics": with_copies(sample.metrics), "chance": with_copies(sample.chance)})

    return tuple(map(read, samples))


def by_task(results: Iterable[Result]) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = {}
    for result in results:
        grouped.setdefault(result.task.name, []).append(result)
    return grouped
