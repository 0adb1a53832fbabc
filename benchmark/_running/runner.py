"""The runner: for each job, get its models certified, then score each method on them."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from .._core.progress import Progress
from .._core.records import Case, Result, Status, TrialResult
from .._core.registry import DISTRIBUTION, installed_version
from .._core.store import Scored, Store, Verdict
from .._core.task import Trial
from .._scoring.metrics import SCORING_VERSION
from .._scoring.selection import select
from .._scoring.summary import summarise
from .executor import Executor, Failure
from .keys import score_key
from .methods import Method
from .models import Models, unscored_trials
from .plan import Job
from .units import Score


@dataclass(frozen=True)
class Finished:
    """A result, with what is saved beside it."""

    result: Result
    cases: Sequence[Case] = ()
    maps: dict[str, bytes] = field(default_factory=dict)
    traceback: str = ""


@dataclass(frozen=True)
class Runner:
    store: Store
    executor: Executor
    models: Models
    progress: Progress
    force: bool = False
    with_maps: bool = False

    def run(self, job: Job, methods: Sequence[Method]) -> Iterator[Finished]:
        """Nothing is trained unless a method that was asked for can use it."""
        runnable = []
        for method in methods:
            if method.failure:
                yield _failed(job, method, method.failure)
            elif (reason := method.unsuited_to(job)) is None:
                runnable.append(method)
            elif method.asked_for:
                yield Finished(_result(job, method, "skipped", reason))
        if not any(method.asked_for for method in runnable):
            return
        verdicts = self.models.verdicts(job)
        checked = False
        for method in runnable:
            if not checked and None in self._cached(method, self._units(job, method, verdicts)).values():
                verdicts, checked = self._with_damage_repaired(job, verdicts), True
            yield self._score(job, method, verdicts)

    def unscored(self, job: Job, method: Method) -> list[Trial]:
        verdicts = self.models.cached_verdicts(job)
        if len(verdicts) < len(job.trials):
            return job.trials
        units = self._units(job, method, verdicts)
        cached = self._cached(method, units)
        return [unit.trial for unit in units.values() if cached[_key(method, unit)] is None]

    def _units(self, job: Job, method: Method, verdicts: dict[str, Verdict]) -> dict[str, Score]:
        """A ranked task scores only certified trials. A study scores all, since it plots them."""
        units, code = {}, tuple(method.description.files)
        for group in job.groups:
            twins = [verdicts[trial.name] for trial in group]
            indices = select(twins, job.samples)
            if indices and (not job.task.ranked or all(twin.certificate.certified for twin in twins)):
                for trial, verdict in zip(group, twins, strict=True):
                    title = f"{method.info.label} on {job.task.name} {trial.name}"
                    with_maps = self.with_maps and method.asked_for
                    units[trial.name] = Score(
                        title, trial, job.source, verdict.weights, indices, method.reference, code, with_maps
                    )
        return units

    def _with_damage_repaired(self, job: Job, verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
        damaged = [trial for trial in job.trials if not self.store.read_weights(verdicts[trial.name].weights)]
        if not damaged:
            return verdicts
        self.progress.note(f"Rebuilding {len(damaged)} of {job.task.name}'s models, which the cache has lost.")
        self.models.prepare(job, damaged)
        return self.models.verdicts(job)

    def _cached(self, method: Method, units: dict[str, Score]) -> dict[str, Scored | None]:
        """By key, since checkpoints that have the same weights are scored once."""
        usable = method.info.code is not None and not (self.force and method.asked_for)
        keys = {_key(method, unit): usable and not unit.with_maps for unit in units.values()}
        return {key: self.store.read(Scored, key) if readable else None for key, readable in keys.items()}

    def _score(self, job: Job, method: Method, verdicts: dict[str, Verdict]) -> Finished:
        trials = unscored_trials(job, verdicts)
        units = self._units(job, method, verdicts)
        keys = {name: _key(method, unit) for name, unit in units.items()}
        known = {key: scored for key, scored in self._cached(method, units).items() if scored}
        pending = list({keys[name]: unit for name, unit in units.items() if keys[name] not in known}.values())
        maps = {}
        if pending and method.asked_for:
            self.progress.note(f"Scoring {method.info.label} on {job.task.name}")
        with closing(self.executor.run(pending)) as outcomes:
            for position, outcome in outcomes:
                name = pending[position].trial.name
                if isinstance(outcome, Failure):
                    return _failed(job, method, outcome, tuple(trials.values()))
                known[keys[name]], file = outcome
                if file:
                    maps[name] = file
                # A method that is edited during the run may have been loaded in either form.
                if method.info.code is not None and method.description.is_current():
                    self.store.write(keys[name], known[keys[name]])
        cases = []
        for name, key in keys.items():
            trials[name] = trials[name].model_copy(update={"scores": known[key].scores})
            cases += [case.model_copy(update={"trial": name}) for case in known[key].cases if trials[name].counted]
        if not units:
            return Finished(_result(job, method, "skipped", "no trial was certified", tuple(trials.values())))
        return Finished(_result(job, method, "ok", None, tuple(trials.values())), cases, maps)


def _key(method: Method, unit: Score) -> str:
    return score_key(unit.trial, unit.source, unit.weights, unit.indices, method.info)


def _failed(job: Job, method: Method, failure: Failure, trials: tuple[TrialResult, ...] = ()) -> Finished:
    return Finished(_result(job, method, "failed", failure.reason, trials), traceback=failure.traceback)


def _result(
    job: Job, method: Method, status: Status, reason: str | None, trials: tuple[TrialResult, ...] = ()
) -> Result:
    libraries = [DISTRIBUTION, *job.trials[0].data.libraries]
    environment = {"python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
    return Result(
        scoring_version=SCORING_VERSION,
        method=method.info,
        task=job.info,
        source=job.source.info,
        environment=environment | {name: installed_version(name) for name in libraries},
        status=status,
        reason=reason,
        summary=summarise(trials, job.task.headline),
        trials=trials,
    )
