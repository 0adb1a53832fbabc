"""Summaries: pure functions of stored per-sample scores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf, isnan
from statistics import fmean

import numpy as np

from .._contracts.metric import MetricInfo
from .._store.records import Estimate, Result, Summary, TrialResult
from .._store.samples import SampleScore, SampleTable
from .evidence import Evidence, Groups, counted
from .intervals import Array, Means, sums_by
from .metric_lookup import across_models, described, standard_infos


def summarise(trials: Sequence[TrialResult], headline: str, metrics: Sequence[MetricInfo] = ()) -> Summary | None:
    """Summarise the counted trials' scores. `metrics` describes those that are not standard."""
    evidence = Evidence(counted(trials))
    if not evidence.trials:
        return None
    groups = evidence.groups
    known = described(metrics)
    names = evidence.metrics
    scores = evidence.scores(*names)
    chances = np.where(np.isnan(scores), np.nan, evidence.chances(*names))
    overall = estimates_from(groups, [known[name] for name in names], scores, chances)

    # Precision and recall at fixed budgets are not broken down.
    rows = [row for row, name in enumerate(names) if "@" not in name]
    infos = [known[names[row]] for row in rows]
    scores, chances = scores[rows], chances[rows]

    def among(chosen: np.ndarray) -> dict[str, Estimate]:
        if chosen.all():
            return {name: estimate for name, estimate in overall.items() if "@" not in name}
        return estimates_from(groups, infos, scores, chances, chosen) if chosen.any() else {}

    return Summary(
        samples=len(evidence.edited),
        degenerate=int(evidence.degenerate.sum()),
        interval_over="trials" if groups.has_repeats else "samples",
        metrics=overall | _across_models(trials, headline),
        present=among(evidence.edited),
        absent=among(~evidence.edited),
        by_manipulation=_estimates_in_strata(groups, infos, scores, chances),
        readings=best_readings(groups, evidence.scores, metrics),
    )


def headline_of(result: Result) -> Estimate:
    assert result.summary
    return result.summary.metrics[result.task.headline]


def estimates_from(
    groups: Groups, infos: Sequence[MetricInfo], scores: Array, chances: Array, chosen: np.ndarray | bool = True
) -> dict[str, Estimate]:
    """Estimate the metrics over the `chosen` samples."""
    lacking = (np.isnan(scores) & chosen).sum(1)
    means = groups.means(np.where(chosen, scores, np.nan), over_units=groups.has_repeats)
    by_stratum = groups.chance_levels(np.where(chosen, chances, np.nan))
    strata_with_a_level = np.maximum((~np.isnan(by_stratum)).sum(1), 1)
    levels = np.nansum(by_stratum, axis=1) / strata_with_a_level
    (estimates,) = _as_estimates(infos, means, levels, lacking)
    return estimates


def _estimates_in_strata(
    groups: Groups, infos: Sequence[MetricInfo], scores: Array, chances: Array
) -> dict[str, dict[str, Estimate]]:
    means = groups.means_in_strata(scores, over_units=groups.has_repeats)
    levels = groups.chance_levels(chances).T.ravel()
    lacking = sums_by(groups.stratum_of_sample, np.isnan(scores)).T.ravel()
    return dict(zip(groups.strata, _as_estimates(infos, means, levels, lacking), strict=True))


def _as_estimates(
    infos: Sequence[MetricInfo], means: Means, levels: Array, lacking: np.ndarray
) -> list[dict[str, Estimate]]:
    """Return a mapping for each run of rows that has all the metrics. `lacking` counts each row's missing scores.

    A standard metric is estimated only if every sample has it, and any other over the samples that have it.
    """
    standard = standard_infos()
    rows = zip(means.values.tolist(), means.half_widths.tolist(), levels.tolist(), lacking.tolist(), strict=True)
    mappings: list[dict[str, Estimate]] = []
    for row, (mean, half, chance, missing) in enumerate(rows):
        if row % len(infos) == 0:
            mappings.append({})
        info = infos[row % len(infos)]
        if isnan(mean) or (missing and info.name in standard):
            continue
        low = high = None
        if not isnan(half):
            least, greatest = info.range or (-inf, inf)
            low = max(mean - half, least)
            high = min(mean + half, greatest)
        mappings[-1][info.name] = Estimate(mean=mean, low=low, high=high, chance=chance)
    return mappings


def _across_models(trials: Sequence[TrialResult], headline: str) -> dict[str, Estimate]:
    across = across_models(headline)
    if across is None:
        return {}
    means, measurements = [], []
    for trial in trials:
        if trial.scores:
            (scores,) = trial.scores.samples.metrics.select((across.metric,))
            means.append(fmean(scores))
            measurements.append(trial.certificate.measurements[across.measurement])
    score, low, high = across.compute(means, measurements)
    return {headline: Estimate(mean=score, low=low, high=high, chance=0)}


def best_readings(groups: Groups, scores_of: Callable[..., Array], metrics: Iterable[MetricInfo]) -> dict[str, str]:
    """Return the reading with the highest mean, for each metric that has readings. The first wins a tie.

    `scores_of` takes names, and returns a row for each. A metric that checks another takes that one's reading.
    """
    best: dict[str, str] = {}
    for metric in metrics:
        if not metric.readings:
            continue
        scores = scores_of(*map(metric.key, metric.readings))
        values = groups.means(scores, over_units=groups.has_repeats).values.round(9).tolist()
        means = {reading: mean for reading, mean in zip(metric.readings, values, strict=True) if not isnan(mean)}
        if metric.checks and best.get(metric.checks) in means:
            best[metric.name] = best[metric.checks]
        elif means:
            best[metric.name] = max(means, key=lambda reading: means[reading])
    return best


def reading_keys(readings: Mapping[str, str], metrics: Iterable[MetricInfo]) -> dict[str, str]:
    """Return, for each metric that has one of these `readings`, the name under which that reading is stored."""
    return {metric.name: metric.key(readings[metric.name]) for metric in metrics if metric.name in readings}


def with_best_readings(trials: Sequence[TrialResult], metrics: Sequence[MetricInfo]) -> list[TrialResult]:
    """Give each sample each metric under its own name, copied from the task's best reading."""
    evidence = Evidence(counted(trials))
    readings = best_readings(evidence.groups, evidence.scores, metrics) if evidence.trials else {}
    keys = reading_keys(readings, metrics)

    def read(trial: TrialResult) -> TrialResult:
        if trial.scores is None or not keys:
            return trial
        samples = trial.scores.samples.with_copies(keys)
        return trial.model_copy(update={"scores": trial.scores.model_copy(update={"samples": samples})})

    return list(map(read, trials))


def read_alone(samples: SampleTable, metrics: Iterable[MetricInfo]) -> list[SampleScore]:
    """Do as `with_best_readings` by one trial's best reading, which serves only to pick and caption its examples."""
    keys = {}
    for metric in metrics:
        stored = [key for key in map(metric.key, metric.readings) if key in samples.metrics.names]
        if stored:
            means = np.nanmean(samples.metrics.select(tuple(stored)), axis=1).round(9)
            keys[metric.name] = stored[means.argmax()]
    return list(samples.with_copies(keys))


def by_task(results: Iterable[Result]) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = {}
    for result in results:
        grouped.setdefault(result.task.name, []).append(result)
    return grouped
