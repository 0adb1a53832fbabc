"""Getting a job's models, and the truth about them, doing only what the cache lacks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain, zip_longest

from .._base.errors import BenchmarkError
from .._base.progress import Progress
from .._contracts.task import Trial, evidence_units, stored_spec
from .._store.cache import Cache, Certification, TrainedModel
from .._store.keys import step_key
from .._store.records import TrialResult
from .executors.local import Executor, Failure
from .plan import Job
from .steps import Certify, PreparedTrial, Train, anonymous


def choose_inputs(certifications: Sequence[Certification], count: int) -> tuple[int, ...]:
    """The first inputs of each class, in turn, for one model or for twins.

    A lone model's mistakes are explained like any other input. Twins keep only the inputs on which
    their labels agree and their predictions agree, or `target` would tell a method which twin it has.
    """
    if certifications[0].confirmed is not None:
        first, *others = (each.confirmed or () for each in certifications)
        return tuple(index for index in first if all(index in other for other in others))[:count]
    by_class = defaultdict(list)
    for index, label in enumerate(certifications[0].labels):
        if (
            len({(certification.labels[index], certification.predictions[index]) for certification in certifications})
            == 1
        ):
            by_class[label].append(index)
    turns = zip_longest(*(by_class[label] for label in sorted(by_class, reverse=True)))
    return tuple(index for index in chain.from_iterable(turns) if index is not None)[:count]


Certifications = dict[str, Certification]
"""By the trial's name."""


class Models:
    def __init__(self, store: Cache, executor: Executor, progress: Progress, *, retrain: bool = False) -> None:
        self._store, self._executor, self._progress = store, executor, progress
        self._retrain = retrain
        self._fresh: set[str] = set()

    def cached(self, job: Job, trial: Trial) -> TrainedModel | None:
        key = job.model_keys[trial.name]
        return None if self._is_stale(key) else self._store.read(TrainedModel, key)

    def cached_certifications(self, job: Job) -> Certifications:
        return {trial.name: found for trial in job.trials if (found := self._cached_certification(job, trial))}

    def certifications(self, job: Job) -> Certifications:
        """Train and certify whatever the cache lacks. A model whose weights are damaged is trained again."""
        known = self.cached_certifications(job)
        whole = {weights: bool(self._store.read_weights(weights)) for weights in {c.weights for c in known.values()}}
        if lost := sum(not each for each in whole.values()):
            self._progress.note(f"Rebuilding {lost} of {job.task.name}'s models, which the cache has lost.")
        lacking = {
            job.model_keys[t.name] for t in job.trials if t.name not in known or not whole[known[t.name].weights]
        }
        known |= self.prepare(job, lacking)
        return {trial.name: known[trial.name] for trial in job.trials}

    def prepared_trials(
        self, job: Job, certifications: Certifications, *, uncertified: bool = False
    ) -> dict[str, PreparedTrial]:
        """The trials that methods run on. A ranked task leaves out the uncertified; a study plots them."""
        prepared_trials = {}
        for group in job.groups:
            twins = [certifications[trial.name] for trial in group]
            indices = choose_inputs(twins, job.samples)
            if indices and (uncertified or not job.task.ranked or all(twin.certificate.certified for twin in twins)):
                for trial, twin in zip(group, twins, strict=True):
                    shared = job.task.modality, job.source, twin.weights, indices, self._device
                    fixed = indices if twin.shipped and twin.predictions else ()
                    prepared_trials[trial.name] = PreparedTrial(
                        anonymous(trial), *shared, tuple(twin.predictions[at] for at in fixed)
                    )
        return prepared_trials

    @cached_property
    def _device(self) -> str:
        return self._executor.device_kind()

    def prepare(self, job: Job, keys: Collection[str]) -> Certifications:
        """Certify these models, and first train any that the cache does not hold whole."""
        sharing = defaultdict(list)
        for trial in job.trials:
            if (key := job.model_keys[trial.name]) in keys:
                sharing[key].append(trial)
        steps = [
            Train(
                f"{job.task.name} {_model_name(members)} ({number}/{len(sharing)})",
                key,
                tuple(members),
                job.source,
                self._device,
                afresh=self._is_stale(key),
            )
            for number, (key, members) in enumerate(sharing.items(), 1)
        ]
        certifications = {}
        for position, outcome in self._executor.run(steps):
            step = steps[position]
            if isinstance(outcome, Failure):
                raise BenchmarkError(f"Training {step.title} failed: {outcome.reason}")
            trained, found = outcome
            self._store.write(step.key, trained)
            self._fresh.add(step.key)
            for trial, certification in zip(step.trials, found, strict=True):
                self._store.write(self._key(job, trial, certification.weights), certification)
                certifications[trial.name] = certification
            if not all(each.shipped for each in found):
                self._progress.note(f"{step.title}: {_status(found if step.trials[0].recipe.shared else found[-1:])}")
        if checked := sum(each.shipped for each in certifications.values()):
            self._progress.note(f"{job.task.name}: spot-checked the shipped certificates of {checked} trials")
        return certifications

    def _cached_certification(self, job: Job, trial: Trial) -> Certification | None:
        if (trained := self.cached(job, trial)) is None:
            return None
        return self._store.read(Certification, self._key(job, trial, trained.weights_at(trial.checkpoint)))

    def _key(self, job: Job, trial: Trial, weights: str) -> str:
        return step_key(Certify.of(trial, job.source, weights, self._device))

    def _is_stale(self, key: str) -> bool:
        return self._retrain and key not in self._fresh


def _model_name(trials: Sequence[Trial]) -> str:
    return f"{trials[0].name} to {trials[-1].name}" if trials[0].recipe.shared else trials[-1].name


def _status(found: Sequence[Certification]) -> str:
    lowest, certified = (
        min(each.certificate.accuracy or 0 for each in found),
        sum(each.certificate.certified for each in found),
    )
    if len(found) > 1:
        return f"lowest accuracy {lowest:.1%}, {certified} of its {len(found)} trials certified"
    return f"accuracy {lowest:.1%}, {'certified' if certified else 'not certified'}"


def unscored_trials(job: Job, certifications: Certifications) -> dict[str, TrialResult]:
    units, across_models = evidence_units(job.trials), job.info.across_models
    return {
        trial.name: TrialResult(
            name=trial.name,
            manipulation=trial.manipulation,
            pair=trial.pair,
            unit=units[trial.name],
            factors=trial.factors,
            spec=stored_spec(trial),
            weights=certifications[trial.name].weights,
            certificate=certifications[trial.name].certificate,
            counted=across_models or all(certifications[twin.name].certificate.certified for twin in group),
        )
        for group in job.groups
        for trial in group
    }
