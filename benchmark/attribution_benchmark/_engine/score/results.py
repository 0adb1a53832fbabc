"""The runner: for each job, get its models certified, then turn each method's scores into a result."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import safetensors.numpy

from ..._base.errors import BenchmarkError
from ..._base.progress import Progress
from ..._base.registry import DISTRIBUTION, installed_version
from ..._contracts.metric import Metric, info_of
from ..._contracts.task import Trial
from ..._scores.measure import from_bytes, score_inputs
from ..._scores.metric_lookup import input_metrics, registered_info
from ..._scores.proxy_metrics import PROXIES
from ..._scores.published import published_control
from ..._scores.standard_metrics import SCORING_VERSION
from ..._scores.summary import summarise, with_best_readings
from ..._store.disclosure import without_secrets
from ..._store.records import COPY, Example, Gallery, Result, Status, TrialResult
from ..certify.preparer import Certified, Preparer, unscored_trials
from ..plan.jobs import Job
from ..plan.methods import Method
from ..step import Failure
from .cached_scores import Found, Scores
from .gallery import gallery_of
from .steps import ScoreTrial

NOT_CERTIFIED = "no trial was certified"


@dataclass(frozen=True)
class Finished:
    """A result, with what is saved beside it."""

    result: Result
    gallery: Gallery | None = None
    maps: dict[str, bytes] = field(default_factory=dict)
    examples: Sequence[Example] = ()
    traceback: str = ""


@dataclass(frozen=True)
class Runner:
    preparer: Preparer
    scores: Scores
    progress: Progress
    metrics: Sequence[Metric] = ()
    """The user's metrics. Their scores are never cached. A built-in method's maps are, and are measured again."""
    save_maps: bool = False

    def run(self, job: Job, methods: Sequence[Method]) -> Iterator[Finished]:
        """Yield each method's result on a job. Nothing is trained unless a method that was asked for can use it."""
        runnable = []
        for general in methods:
            method = general.set_for(job)
            if method.failure:
                yield self._failed(job, method, method.failure)
                continue
            reason = method.unsuited_to(job)
            if reason is None:
                runnable.append(method)
            elif method.asked_for:
                yield Finished(self._result(job, method, "skipped", reason))
        if any(method.asked_for for method in runnable):
            certified = self.preparer.certified(job)
            for method in runnable:
                yield self._finish(job, method, certified)

    def unscored(self, job: Job, method: Method) -> list[Trial]:
        certified = self.preparer.cached(job)
        if len(certified) < len(job.trials):
            return job.trials
        steps = self._steps(job, method.set_for(job), certified).values()
        return [step.prepared.trial for step in steps if self.scores.cached(method, step) is None]

    def _finish(self, job: Job, method: Method, certified: Mapping[str, Certified]) -> Finished:
        unscored = list(unscored_trials(job, certified).values())
        steps = self._steps(job, method, certified)
        if not steps:
            return Finished(self._result(job, method, "skipped", NOT_CERTIFIED, unscored))
        published = self._published(job, method, steps, unscored)
        if published:
            return Finished(published)
        obtained: dict[str, Found] = {}
        with closing(self.scores.obtain(job, method, steps)) as outcomes:
            for name, outcome in outcomes:
                if isinstance(outcome, Failure):
                    return self._failed(job, method, outcome, unscored)
                obtained[name] = outcome
        trials = [self._with_scores(job, trial, obtained.get(trial.name)) for trial in unscored]
        result = self._result(job, method, "ok", None, trials)
        self._check_metrics(job, result)

        cached = {name: obtained[name][0] for name in steps}
        examples = []
        for name, scored in cached.items():
            if scored.example:
                examples.append(scored.example.model_copy(update={"trial": name}))
        saved_maps = {}
        if self._saves_maps(method):
            for name, (_, maps) in obtained.items():
                if maps:
                    saved_maps[name] = _as_safetensors(maps)
        return Finished(result, gallery=gallery_of(result, cached), examples=examples, maps=saved_maps)

    def _published(
        self, job: Job, method: Method, steps: Mapping[str, ScoreTrial], unscored: Sequence[TrialResult]
    ) -> Result | None:
        """Return a control's published result, if one applies. A control's scores are the same for everyone."""
        if method.asked_for or self._own_metrics(job):
            return None
        inputs = {name: step.prepared.indices for name, step in steps.items()}
        published = published_control(self._result(job, method, "ok", None, unscored), inputs)
        if published:
            self.progress.note_once("Reusing the controls' scores from the leaderboard.")
        return published

    def _with_scores(self, job: Job, trial: TrialResult, outcome: Found | None) -> TrialResult:
        if outcome is None:
            return trial
        scored, maps = outcome
        scores = scored.scores
        users_metrics = self._own_metrics(job)
        if maps and users_metrics:
            samples = score_inputs(from_bytes(maps), [*input_metrics(job.info.metrics), *users_metrics])
            scores = scores.model_copy(update={"samples": samples})
        return trial.model_copy(update={"scores": scores})

    def _check_metrics(self, job: Job, result: Result) -> None:
        if result.summary is None:
            return
        task = job.task
        if task.headline not in result.summary.metrics:
            raise BenchmarkError(f"Task {task.name}: its headline, {task.headline}, does not apply to its inputs.")
        for metric in self._own_metrics(job):
            if metric.name not in result.summary.metrics:
                self.progress.note_once(f"Warning: the metric {metric.name} returned only None on {task.name}.")

    def _saves_maps(self, method: Method) -> bool:
        return self.save_maps and method.asked_for

    def _steps(self, job: Job, method: Method, certified: Mapping[str, Certified]) -> dict[str, ScoreTrial]:
        with_maps = bool(self._own_metrics(job)) or self._saves_maps(method)
        metric_names = [*job.info.metrics, *(metric.name for metric in self.metrics)]
        with_curves = not PROXIES.isdisjoint(metric_names)
        trials = self.preparer.prepared(job, certified)
        return self.scores.steps(job, method, trials, with_maps=with_maps, with_curves=with_curves)

    def _own_metrics(self, job: Job) -> list[Metric]:
        return [metric for metric in self.metrics if metric.name not in job.info.metrics]

    def _failed(self, job: Job, method: Method, failure: Failure, trials: Sequence[TrialResult] = ()) -> Finished:
        status: Status = "skipped" if failure.skipped else "failed"
        reason = without_secrets(failure.reason, method.description.secrets)
        result = self._result(job, method, status, reason, trials)
        return Finished(result, traceback=failure.traceback)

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
            options=job.options,
            environment=environment | {name: installed_version(name) for name in libraries},
            status=status,
            reason=reason,
            metrics=metrics,
            summary=summarise(trials, job.task.headline, metrics),
            trials=tuple(trials),
        )


def _as_safetensors(maps: bytes) -> bytes:
    tensors = {str(index): seen.heat.copy() for index, seen in from_bytes(maps).items()}
    return safetensors.numpy.save(tensors, metadata={"format": "maps", "format_version": "1"})
