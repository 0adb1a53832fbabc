"""Getting a job's models trained and certified, doing only what the cache lacks."""

from collections import defaultdict
from collections.abc import Sequence

from .._core.errors import BenchmarkError
from .._core.progress import Progress
from .._core.records import TrialResult
from .._core.store import Store, TrainedModel, Verdict
from .._core.task import Trial
from .executor import Executor, Failure
from .keys import training_key, verdict_key
from .plan import Job
from .units import Train


class Models:
    def __init__(self, store: Store, executor: Executor, progress: Progress, *, retrain: bool) -> None:
        self._store, self._executor, self._progress = store, executor, progress
        self._retrain = retrain
        self._fresh: set[str] = set()

    def cached(self, job: Job, trial: Trial) -> TrainedModel | None:
        key = training_key(trial, job.source)
        return None if self._is_stale(key) else self._store.read(TrainedModel, key)

    def cached_verdicts(self, job: Job) -> dict[str, Verdict]:
        return {trial.name: verdict for trial in job.trials if (verdict := self._cached_verdict(job, trial))}

    def verdicts(self, job: Job) -> dict[str, Verdict]:
        known = self.cached_verdicts(job)
        known |= self.prepare(job, [trial for trial in job.trials if trial.name not in known])
        return {trial.name: known[trial.name] for trial in job.trials}

    def prepare(self, job: Job, trials: Sequence[Trial]) -> dict[str, Verdict]:
        sharing = defaultdict(list)
        for trial in trials:
            sharing[training_key(trial, job.source)].append(trial)
        keys = list(sharing)
        units = [
            Train(
                f"{job.task.name} {sharing[key][-1].name} ({number}/{len(keys)})",
                tuple(sharing[key]),
                job.source,
                afresh=self._is_stale(key),
            )
            for number, key in enumerate(keys, 1)
        ]
        verdicts = {}
        for position, outcome in self._executor.run(units):
            unit = units[position]
            if isinstance(outcome, Failure):
                raise BenchmarkError(f"Training {unit.title} failed: {outcome.reason}")
            trained, examined = outcome
            self._store.write(keys[position], trained)
            self._fresh.add(keys[position])
            for trial, verdict in zip(unit.trials, examined, strict=True):
                self._store.write(verdict_key(trial, job.source, verdict.weights), verdict)
                verdicts[trial.name] = verdict
            certificate = examined[-1].certificate
            status = "certified" if certificate.certified else "not certified"
            self._progress.note(f"{unit.title}: accuracy {certificate.accuracy:.1%}, {status}")
        return verdicts

    def _cached_verdict(self, job: Job, trial: Trial) -> Verdict | None:
        trained = self.cached(job, trial)
        if trained is None:
            return None
        return self._store.read(Verdict, verdict_key(trial, job.source, trained.weights_at(trial.checkpoint)))

    def _is_stale(self, key: str) -> bool:
        return self._retrain and key not in self._fresh


def unscored_trials(job: Job, verdicts: dict[str, Verdict]) -> dict[str, TrialResult]:
    models = {training_key(trial, job.source): trial.name for trial in job.trials}
    return {
        trial.name: TrialResult(
            name=trial.name,
            manipulation=trial.manipulation,
            pair=trial.pair,
            unit=trial.pair or models[training_key(trial, job.source)],
            factors=trial.factors,
            spec=trial.stored_spec(),
            weights=verdicts[trial.name].weights,
            certificate=verdicts[trial.name].certificate,
            counted=job.task.headline == "correlation"
            or all(verdicts[twin.name].certificate.certified for twin in group),
        )
        for group in job.groups
        for trial in group
    }
