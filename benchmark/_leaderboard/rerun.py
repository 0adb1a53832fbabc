"""Running a submitted method again."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from .._core import registry
from .._core.records import ATTR, PRECISION, Result
from .._reporting.console import ConsoleProgress
from .._running.plan import Request
from .._running.run import Run
from .._scoring.comparison import models_and_inputs

RERUN_TOLERANCE = 0.01


def rerun_faults(claimed: Result, method: str | None, data: Mapping[str, str], device: str) -> list[str]:
    """A result names only what is installed. A file or module runs only if the user gives it as `method`."""
    installed = claimed.method.label.partition("[")[0] in {*registry.entries("method"), *registry.entries("control")}
    if claimed.task.name not in registry.entries("task"):
        return [f"the task {claimed.task.name} is not installed"]
    if not installed and method is None:
        return [f"{claimed.method.label} is not an installed method; give its code with --method"]
    samples = max(len(trial.scores.samples) for trial in claimed.trials if trial.scores)
    request = Request(tasks=[claimed.task.name], data=data, trials=len(claimed.trials), samples=samples)
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(
            request=request,
            progress=ConsoleProgress(),
            device=device,
            force=True,
            out=Path(scratch),
            remembered=False,
        )
        results, _ = run.evaluate([claimed.method.label if installed else method])
    return _compare(claimed, results[0])


def _compare(claimed: Result, repeated: Result) -> list[str]:
    if repeated.status != "ok":
        return [f"the second run {repeated.status}: {repeated.reason}"]
    if (repeated.source.digest, repeated.task.version) != (claimed.source.digest, claimed.task.version):
        return ["the data or the task's version here are not those that it was scored on"]
    if models_and_inputs(repeated) != models_and_inputs(claimed):
        return ["the models here are not those that it was scored on; get them with `benchmark cache import`"]
    found = []
    for metric in (ATTR, PRECISION):
        gaps = [
            abs(ours.metrics[metric] - theirs.metrics[metric])
            for first, second in zip(claimed.trials, repeated.trials, strict=True)
            if first.scores and second.scores
            for ours, theirs in zip(first.scores.samples, second.scores.samples, strict=True)
        ]
        if (gap := sum(gaps) / len(gaps)) > RERUN_TOLERANCE:
            found.append(f"a second run's {metric} differs by {gap:.3f} a sample; {RERUN_TOLERANCE} is allowed")
    return found
