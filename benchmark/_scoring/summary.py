"""Summaries: pure functions of stored per-sample scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from .._core.records import Estimate, SampleScore, Summary, TrialResult
from .._core.task import Headline
from .intervals import rank_correlation, stratified_interval

Evidence = dict[str, list[list[SampleScore]]]
"""For each manipulation, the samples of each model or pair of twins."""


def summarise(trials: Sequence[TrialResult], headline: Headline) -> Summary | None:
    evidence = gather(trials)
    if not evidence:
        return None
    samples = [sample for units in evidence.values() for unit in units for sample in unit]
    over_trials = has_repeats(evidence)
    return Summary(
        samples=len(samples),
        degenerate=sum(sample.degenerate for sample in samples),
        interval_over="trials" if over_trials else "samples",
        metrics=_estimates(evidence, over_trials, budgets=True)
        | (_correlation(trials) if headline == "correlation" else {}),
        present=_estimates(gather(trials, lambda sample: sample.edited), over_trials),
        absent=_estimates(gather(trials, lambda sample: not sample.edited), over_trials),
        by_manipulation={name: _estimates({name: units}, over_trials) for name, units in evidence.items()},
    )


def gather(trials: Sequence[TrialResult], keep: Callable[[SampleScore], bool] = lambda sample: True) -> Evidence:
    units: dict[str, dict[str, list[SampleScore]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        if trial.counted and trial.scores:
            for sample in filter(keep, trial.scores.samples):
                units[trial.manipulation][trial.unit].append(sample)
    return {manipulation: list(members.values()) for manipulation, members in units.items()}


def has_repeats(evidence: Evidence) -> bool:
    return any(len(units) > 1 for units in evidence.values())


def interval(evidence: Evidence, metric: str, over_trials: bool) -> tuple[float, float | None]:
    if over_trials:
        strata = [[fmean(_by_input(unit, metric)) for unit in units] for units in evidence.values()]
    else:
        strata = [[value for unit in units for value in _by_input(unit, metric)] for units in evidence.values()]
    return stratified_interval(strata)


def _by_input(unit: Sequence[SampleScore], metric: str) -> list[float]:
    """Twins explain the same inputs, and their two scores of one input are one observation."""
    values = defaultdict(list)
    for sample in unit:
        values[sample.index].append(sample.metrics[metric])
    return [fmean(pair) for pair in values.values()]


def _estimates(evidence: Evidence, over_trials: bool, *, budgets: bool = False) -> dict[str, Estimate]:
    samples = [sample for units in evidence.values() for unit in units for sample in unit]
    estimates = {}
    for metric in samples[0].metrics if samples else ():
        if (budgets or "@" not in metric) and all(metric in sample.metrics for sample in samples):
            mean, half = interval(evidence, metric, over_trials)
            chance = fmean(
                fmean(fmean(sample.chance[metric] for sample in unit) for unit in units) for units in evidence.values()
            )
            floor = -1 if metric == "contrast" else 0
            low, high = (None, None) if half is None else (max(mean - half, floor), min(mean + half, 1))
            estimates[metric] = Estimate(mean=mean, low=low, high=high, chance=chance)
    return estimates


def _correlation(trials: Sequence[TrialResult]) -> dict[str, Estimate]:
    shares, drops = [], []
    for trial in trials:
        if trial.scores:
            shares.append(fmean(sample.metrics["attr_noncorrelating"] for sample in trial.scores.samples))
            drops.append(trial.certificate.measurements["drop"])
    rho, low, high = rank_correlation(shares, drops)
    return {"correlation": Estimate(mean=rho, low=low, high=high, chance=0)}
