"""Running a submitted method again, and comparing all that it stored."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isclose
from pathlib import Path
from statistics import fmean, pstdev

from .._base import registry
from .._base.progress import Progress
from .._base.registry import DISTRIBUTION
from .._engine.plan.jobs import Request
from .._engine.run import Run
from .._methods.reference import BUDGET, Reference, registered
from .._scores.costs import cost_of
from .._scores.divisions import divisions_of, has_signs
from .._scores.metric_lookup import metrics_of
from .._scores.proxy_metrics import PROXIES
from .._store.disclosure import WITHHELD
from .._store.privacy import for_a_leaderboard
from .._store.records import COPY, MethodInfo, Result
from .._store.samples import SampleScore
from .agreement import disagreement

SAME_MACHINE_TOLERANCE = 1e-4
"""For each sample, where the hardware and the libraries are those that the result names."""
OTHER_MACHINE_TOLERANCE = 0.01
"""For the mean gap over the samples, anywhere else."""
OTHER_COPY_TOLERANCE = 0.03
"""For the gap between the means, on another copy of the standard data, where single maps differ more.

Three standard errors are allowed if that is more, since a copy can move a method's superpixels."""
COST_TOLERANCE = 0.05
"""Another device has other kernels."""


def rerun_faults(
    claimed: Result,
    method: str | None,
    metrics: Sequence[str],
    data: Mapping[str, str],
    device: str,
    progress: Progress,
) -> list[str]:
    """Run a result's method again, and return the ways in which the two runs differ.

    A result names only what is installed. A file or module runs only if the user gives it as `method`.
    """
    to_run = _installed(claimed.method) or method
    if claimed.task.name not in registry.entries("task"):
        return [f"the task {claimed.task.name} is not installed"]
    if to_run is None:
        return [f"{claimed.method.label} is not an installed method, or withholds a value; give it with --method"]
    task = registry.load("task", claimed.task.name).at_version(claimed.task.version)
    if task is None:
        return [f"version {claimed.task.version} of the task {claimed.task.name} is not installed"]
    request = Request(
        tasks=[task], data={name: path for name, path in data.items() if name in (*task.sources, *task.companions)}
    )
    if not claimed.task.complete:
        samples = max(len(trial.scores.samples) for trial in claimed.trials if trial.scores)
        task_trials = {trial.name for trial in task.trials}
        has_extra_trials = any(trial.name not in task_trials for trial in claimed.trials)
        most = _most_models(claimed) if has_extra_trials else None
        request = replace(request, trials=len(claimed.trials), samples=samples, seeds=most)
    budget = claimed.method.parameters.get(BUDGET) if BUDGET in claimed.method.arguments else None
    other_proxies = PROXIES - set(metrics)
    claimed_proxies = [metric.name for metric in claimed.metrics if metric.name in other_proxies]
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(
            request=request,
            progress=progress,
            budget=budget if type(budget) is int and budget > 0 else None,
            device=device,
            force=True,
            metrics=[*metrics, *claimed_proxies],
            out=Path(scratch),
            remembered=False,
        )
        results, _ = run.evaluate([to_run])
    return compare(claimed, results[0])


def _installed(method: MethodInfo) -> Reference | None:
    """Return the installed method that a result names, with its arguments, unless one of those is withheld."""
    if method.name not in {*registry.entries("method"), *registry.entries("control")}:
        return None
    values = {name: method.parameters.get(name, WITHHELD) for name in method.arguments}
    return None if WITHHELD in values.values() else registered(method.name, values)


def _most_models(result: Result) -> int:
    """Return the largest number of units that any one manipulation has."""
    units: dict[str, set[str]] = {}
    for trial in result.trials:
        units.setdefault(trial.manipulation, set()).add(trial.unit)
    return max(map(len, units.values()))


def compare(claimed: Result, repeated: Result) -> list[str]:
    if repeated.status != "ok":
        return [f"the second run {repeated.status}: {repeated.reason}"]
    differs = disagreement(claimed, repeated)
    if differs:
        return [f"it does not agree with a second run: {differs}"]
    return [*_score_faults(claimed, repeated), *_cost_faults(claimed, repeated), *_method_faults(claimed, repeated)]


def _score_faults(claimed: Result, repeated: Result) -> Iterator[str]:
    pairs = list(zip(_samples(claimed), _samples(repeated), strict=True))
    exact = _machine(claimed) == _machine(repeated)
    known = metrics_of(claimed, repeated)
    stored: dict[str, None] = {}  # an ordered set
    for sample, _ in pairs:
        stored.update(dict.fromkeys(sample.metrics))
    headline_first = sorted(stored, key=lambda name: name != claimed.task.headline)
    for name in headline_first:
        if any((name in ours.metrics) != (name in theirs.metrics) for ours, theirs in pairs):
            yield f"a second run has {name} for other samples, or not at all; give a metric's code with --metric"
            continue
        values = [(ours.metrics[name], theirs.metrics[name]) for ours, theirs in pairs if name in ours.metrics]
        scale: float = 1
        if not known[name].is_share:
            scale = max(abs(theirs) for _, theirs in values) or 1
        gaps = [abs(ours - theirs) / scale for ours, theirs in values]
        if exact and max(gaps) > SAME_MACHINE_TOLERANCE:
            yield f"a second run's {name} differs by up to {max(gaps):.4f}; the limit here is {SAME_MACHINE_TOLERANCE}"
        elif claimed.environment.get(COPY) != repeated.environment.get(COPY):
            signed = [(ours - theirs) / scale for ours, theirs in values]
            allowed = max(OTHER_COPY_TOLERANCE, 3 * pstdev(signed) / len(signed) ** 0.5)
            gap = abs(fmean(signed))
            if gap > allowed:
                yield f"a second run's mean {name} differs by {gap:.3f}; {allowed:.3f} is allowed"
        elif fmean(gaps) > OTHER_MACHINE_TOLERANCE:
            yield f"a second run's {name} differs by {fmean(gaps):.3f} a sample; {OTHER_MACHINE_TOLERANCE} is allowed"
    if has_signs(repeated) and not has_signs(claimed):
        yield "it states that its maps have no negative values, and a second run's have some"
    if exact and any(ours.degenerate != theirs.degenerate for ours, theirs in pairs):
        yield "a second run has other all-zero maps"
    if exact and [trial.certificate for trial in claimed.trials] != [trial.certificate for trial in repeated.trials]:
        yield "a second run's certificates differ"


def _cost_faults(claimed: Result, repeated: Result) -> Iterator[str]:
    """Compare the two runs' costs. A result that states no cost gains nothing by that, since it has no rank."""
    stated = cost_of(claimed)
    measured = cost_of(repeated)
    if stated is None or measured is None or stated.passes is None:
        return
    if measured.passes is None:
        yield f"it states a cost of {stated.passes:g} passes, and a second run's could not be measured"
        return
    is_close = isclose(stated.passes, measured.passes, rel_tol=COST_TOLERANCE, abs_tol=0.05)
    if divisions_of(stated) != divisions_of(measured) or not is_close:
        yield f"it states a cost of {stated.passes:g} passes, and a second run's is {measured.passes:g}"


def _method_faults(claimed: Result, repeated: Result) -> Iterator[str]:
    ours = for_a_leaderboard(claimed).method
    theirs = for_a_leaderboard(repeated).method
    # An earlier release may have withheld a value that this one publishes.
    withheld = {name: value for name, value in ours.parameters.items() if value == WITHHELD}
    theirs = theirs.model_copy(update={"parameters": theirs.parameters | withheld})
    for name in ("control", "supplied", "parameters"):
        if getattr(ours, name) != getattr(theirs, name):
            yield f"its method's {name} is not that of the method that ran again"
    # Releases have taken the digest of a user's code in different ways.
    comparable = claimed.environment.get(DISTRIBUTION) == repeated.environment.get(DISTRIBUTION)
    comparable |= registry.is_built_in(claimed.method.name)
    if comparable and claimed.method.identity[1] != repeated.method.identity[1]:
        yield "its method's code is not that of the method that ran again, or is another version of it"


def _samples(result: Result) -> list[SampleScore]:
    samples: list[SampleScore] = []
    for trial in result.trials:
        if trial.scores:
            samples.extend(trial.scores.samples)
    return samples


def _machine(result: Result) -> object:
    return result.environment, result.method.libraries, {trial.scores.device for trial in result.trials if trial.scores}
