"""`benchmark check`: a method on each probe, and an estimate of its time on the suites."""

from collections.abc import Sequence
from contextlib import closing

from ..._base import registry
from ..._base.errors import BenchmarkError
from ..._base.progress import Progress
from ..._contracts.modality import all_probes
from ..._contracts.task import Task
from ..._methods.description import CheckResult, Description
from ..._store.cache import Store
from ..._store.locate import Locator
from ..devices import check_device
from ..estimate import duration
from ..executors.local import LocalExecutor
from ..plan.methods import describe, parse_all
from ..step import Failure, Runtime
from .contract import Check

_ESTIMATED_SUITES = ("quick", "standard")


def check(text: str, timeout: float | None, device: str) -> tuple[list[str], bool]:
    """Try a method on each probe. Return the lines to print, and whether the method is sound."""
    reference, *others = parse_all([text])
    if others:
        raise BenchmarkError("Check one method at a time.")
    check_device(device)
    store = Store()
    store.require_writable()
    with closing(LocalExecutor(Runtime(store, device, Progress()), timeout)) as executor:
        method = describe(reference, store, executor)
        if method.failure:
            return [f"{method.info.label} could not be imported: {method.failure.reason}"], False
        lines = [f"Checking {method.info.label}"]
        sound = True
        # By modality: the method's time for an input, divided by the estimated time of a pass.
        slowness: dict[str, float] = {}
        for name, probe in all_probes().items():
            (trial,) = probe.trials
            reason = method.description.unsuited_to(probe.modality, trial.recipe.provides)
            if reason:
                lines.append(f"  {name}: skipped, since {reason}")
                continue
            source = Locator({}, store).source_for(probe)
            outcome = executor.run_one(Check(trial, probe.modality, source, reference))
            result = CheckResult([f"It failed: {outcome.reason}."]) if isinstance(outcome, Failure) else outcome
            lines.append(f"  {name}: {_status(result)}")
            for line in (*result.faults, *result.warnings):
                lines.append(f"    {line}")
            if result.faults:
                sound = False
            if result.seconds is not None:
                slowness.setdefault(probe.modality, result.seconds / trial.recipe.cost(trial.data).pass_seconds)
    if slowness:
        times = []
        for suite in _ESTIMATED_SUITES:
            seconds = _seconds(suite, method.description, slowness)
            times.append(f"{duration(seconds)} for {suite}")
        lines.append(f"Its run time here would be roughly {' and '.join(times)}, excluding training.")
    return lines, sound


def _status(result: CheckResult) -> str:
    if result.faults:
        return "FAULT"
    if result.warnings:
        return "ok, with a warning"
    return "ok"


def _seconds(suite: str, description: Description, slowness: dict[str, float]) -> float:
    tasks: Sequence[Task] = [registry.load("task", name) for name in registry.load("suite", suite).tasks]
    seconds = []
    for task in tasks:
        for trial in task.trials:
            if not description.unsuited_to(task.modality, trial.recipe.provides):
                pass_seconds = trial.recipe.cost(trial.data).pass_seconds
                seconds.append(task.samples * slowness.get(task.modality, 0) * pass_seconds)
    return sum(seconds)
