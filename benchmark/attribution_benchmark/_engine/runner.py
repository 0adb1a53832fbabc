"""The runner: for each job, get its models certified, then turn each method's scores into a result."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import safetensors.numpy

from .._base.errors import BenchmarkError
from .._base.progress import Progress
from .._base.registry import DISTRIBUTION, installed_version
from .._contracts.metric import Metric, info_of
from .._contracts.task import Trial
from .._scores import measure as observation
from .._scores.measure import Observation, measure
from .._scores.metric_lookup import registered_info
from .._scores.published import published_control
from .._scores.standard_metrics import SCORING_VERSION
from .._scores.summary import summarise, with_best_readings
from .._store.records import COPY, Case, Example, Result, Status, TrialResult, TrialScores
from .executors.local import Failure
from .methods import Method
from .plan import Job
from .prepare import Certifications, Models, unscored_trials
from .scores import Scores
from .steps import Score


@dataclass(frozen=True)
class Finished:
    """A result, with what is saved beside it."""

    result: Result
    cases: Sequence[Case] = ()
    maps: dict[str, bytes] = field(default_factory=dict)
    examples: Sequence[Example] = ()
    traceback: str = ""


@dataclass(frozen=True)
class Runner:
    models: Models
    scores: Scores
    progress: Progress
    metrics: Sequence[Metric] = ()
    """The user's own. They are measured here, on maps that the cache keeps, and are never cached themselves."""
    save_maps: bool = False

    def run(self, job: Job, methods: Sequence[Method]) -> Iterator[Finished]:
        """Nothing is trained unless a method that was asked for can use it."""
        runnable = []
        for method in methods:
            if method.failure:
                yield self._failed(job, method, method.failure)
            elif (reason := method.unsuited_to(job)) is None:
                runnable.append(method)
            elif method.asked_for:
                yield Finished(self._result(job, method, "skipped", reason))
        if any(method.asked_for for method in runnable):
            certifications = self.models.certifications(job)
            yield from (self._score(job, method, certifications) for method in runnable)

    def unscored(self, job: Job, method: Method) -> list[Trial]:
        certifications = self.models.cached_certifications(job)
        if len(certifications) < len(job.trials):
            return job.trials
        steps = self._steps(job, method, certifications).values()
        return [step.prepared.trial for step in steps if self.scores.cached(method, step) is None]

    def _steps(self, job: Job, method: Method, certifications: Certifications) -> dict[str, Score]:
        with_maps = bool(self._own_metrics(job)) or (self.save_maps and method.asked_for)
        return self.scores.steps(job, method, self.models.prepared_trials(job, certifications), with_maps=with_maps)

    def _own_metrics(self, job: Job) -> list[Metric]:
        return [metric for metric in self.metrics if metric.name not in job.info.metrics]

    def _score(self, job: Job, method: Method, certifications: Certifications) -> Finished:
        unscored = unscored_trials(job, certifications)
        if not (steps := self._steps(job, method, certifications)):
            return Finished(self._result(job, method, "skipped", "no trial was certified", [*unscored.values()]))
        if not (method.asked_for or self._own_metrics(job)):
            inputs = {name: step.prepared.indices for name, step in steps.items()}
            if published := published_control(self._result(job, method, "ok", None, [*unscored.values()]), inputs):
                self.progress.note_once("The controls' scores come from the published boards, where those apply.")
                return Finished(published)
        trials, cases, saved, examples = dict(unscored), {}, {}, {}
        with closing(self.scores.obtain(job, method, steps)) as outcomes:
            for name, outcome in outcomes:
                if isinstance(outcome, Failure):
                    return self._failed(job, method, outcome, [*unscored.values()])
                scored, maps = outcome
                seen = observation.from_bytes(maps) if maps else {}
                scores = _with_metrics(scored.scores, seen, self._own_metrics(job))
                trials[name], cases[name] = trials[name].model_copy(update={"scores": scores}), scored.cases
                if scored.example:
                    examples[name] = scored.example.model_copy(update={"trial": name})
                if self.save_maps and method.asked_for:
                    saved[name] = _as_safetensors(seen)
        result = self._result(job, method, "ok", None, [*trials.values()])
        if result.summary and job.task.headline not in result.summary.metrics:
            raise BenchmarkError(
                f"Task {job.task.name}: its headline, {job.task.headline}, does not apply to its inputs."
            )
        for metric in self._own_metrics(job):
            if result.summary and metric.name not in result.summary.metrics:
                self.progress.note_once(f"Warning: the metric {metric.name} returned only None on {job.task.name}.")
        in_order = [examples[name] for name in steps if name in examples]
        return Finished(result, list(_final_cases(result, cases)), saved, in_order)

    def _failed(self, job: Job, method: Method, failure: Failure, trials: Sequence[TrialResult] = ()) -> Finished:
        return Finished(self._result(job, method, "failed", failure.reason, trials), traceback=failure.traceback)

    def _result(
        self, job: Job, method: Method, status: Status, reason: str | None, trials: Sequence[TrialResult] = ()
    ) -> Result:
        libraries = [DISTRIBUTION, *job.trials[0].data.libraries]
        environment = {"python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
        if job.source.standard:
            environment[COPY] = job.source.content[:16]
        metrics = (*map(registered_info, job.info.metrics), *map(info_of, self._own_metrics(job)))
        trials = with_best_readings(trials, metrics)
        return Result(
            scoring_version=SCORING_VERSION,
            method=method.info,
            task=job.info,
            source=job.source.info,
            environment=environment | {name: installed_version(name) for name in libraries},
            status=status,
            reason=reason,
            metrics=metrics,
            summary=summarise(trials, job.task.headline, metrics),
            trials=tuple(trials),
        )


def _with_metrics(scores: TrialScores, seen: Mapping[int, Observation], metrics: Sequence[Metric]) -> TrialScores:
    if not metrics:
        return scores
    samples = []
    for sample in scores.samples:
        more = measure(seen[sample.index], metrics, sample.index)
        update = {"metrics": sample.metrics | more.metrics, "chance": sample.chance | more.chance}
        samples.append(sample.model_copy(update=update))
    return scores.model_copy(update={"samples": tuple(samples)})


def _final_cases(result: Result, cases: Mapping[str, Sequence[Case]]) -> Iterator[Case]:
    """Under their trials' names, and with every metric."""
    for trial in result.trials:
        if trial.counted and trial.scores:
            samples = {sample.index: sample for sample in trial.scores.samples}
            for case in cases[trial.name]:
                yield case.model_copy(update={"trial": trial.name, "sample": samples[case.sample.index]})


def _as_safetensors(seen: Mapping[int, Observation]) -> bytes:
    tensors = {str(index): each.heat.copy() for index, each in seen.items()}
    return safetensors.numpy.save(tensors, metadata={"format": "maps", "format_version": "1"})
