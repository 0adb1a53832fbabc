"""Getting a job's models, and then the truth about them, doing only what the cache lacks."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._base.errors import BenchmarkError
from .._base.progress import Progress
from .._code.dependencies import are_installed
from .._contracts.model import Pretrained
from .._contracts.task import Trial, evidence_units, shares_its_model, stored_spec, training_spec
from .._contracts.truth import Certificate, Evidence, first_answers
from .._store.cache import Store
from .._store.entries import Established, Lineage, Provenance, TrainedModel
from .._store.keys import has_users_code, has_users_training, is_known_by_its_spec, trial_key, truth_key
from .._store.models import earlier_key, is_whole, keep_model, may_adopt, stored_model
from .._store.records import TrialResult
from .executors.local import Executor, Failure
from .model_steps import Establish, TraceLineage, Train, Twins
from .plan import Job
from .steps import PreparedTrial

Group = tuple[Trial, ...]
"""A trial alone, or twins."""


@dataclass(frozen=True)
class Certified:
    """One trial's model, with what its truth found."""

    weights: str
    key: str
    evidence: Evidence


class Models:
    """Which weights each trial gets. A model is looked up, or trained, once in a run."""

    def __init__(
        self, store: Store, executor: Executor, progress: Progress, *, retrain: bool = False, run_id: str | None = None
    ) -> None:
        """`run_id` is that of an unfinished run, whose models from users' training code are then used."""
        self._store, self._executor, self._progress, self._retrain = store, executor, progress, retrain
        self._run_id = run_id or uuid.uuid4().hex
        self._settled: dict[str, TrainedModel | None] = {}
        self._fingerprints: dict[str, str] = {}
        self._lineages: dict[str, Lineage | None] = {}

    def lineage(self, job: Job, trial: Trial) -> Lineage | None:
        """Return what users' code gives a trained model now, or None if it has no part in it."""
        key = job.model_keys[trial.name]
        if key not in self._lineages:
            if isinstance(trial.recipe, Pretrained) or not has_users_code(trial, job.source):
                self._lineages[key] = None
            elif has_users_training(trial):  # only running it shows what it gives
                self._lineages[key] = Lineage(digest=self._run_id)
            else:
                step = TraceLineage(title=model_title(job, key), trial=trial, source=job.source)
                ((_, self._lineages[key]),) = _outcomes(self._executor, [step])
        return self._lineages[key]

    def weights(self, job: Job, trial: Trial) -> str | None:
        """None for a model that must be trained first."""
        key = job.model_keys[trial.name]
        if isinstance(trial.recipe, Pretrained):
            if key not in self._fingerprints:
                self._fingerprints[key] = trial.recipe.fingerprint()
            return self._fingerprints[key]
        if key not in self._settled:
            self._settled[key] = None if self._retrain else self._stored(job, trial, key)
        trained = self._settled[key]
        return trained.weights_at(trial.checkpoint) if trained else None

    def train(self, job: Job, trials: Iterable[Trial]) -> None:
        """Train those of their models that the cache does not hold whole."""
        lacking = {job.model_keys[trial.name]: trial for trial in trials if self.weights(job, trial) is None}
        steps = [
            Train(
                title=model_title(job, key),
                key=key,
                trial=trial,
                source=job.source,
                device=self._executor.device_kind(),
                lineage=self.lineage(job, trial),
                afresh=self._retrain,
            )
            for key, trial in lacking.items()
        ]
        for step, trained in _outcomes(self._executor, steps):
            step.keep(self._store, trained)  # a cluster's worker has a cache of its own
            self._settled[step.key] = trained

    def _stored(self, job: Job, trial: Trial, key: str) -> TrainedModel | None:
        found_at: str | None = key
        if self._store.read(TrainedModel, key) is None and is_known_by_its_spec(trial, job.source):
            found_at = earlier_key(self._store, training_spec(trial), job.source.info.digest)
        if found_at is None or (stored := stored_model(self._store, found_at)) is None:
            return None
        if not is_whole(self._store, stored.trained):
            self._progress.note_once(f"Rebuilding {model_title(job, key)}, whose weights the cache has lost.")
            return None
        if stored.shipped or not has_users_code(trial, job.source):
            return stored.trained

        origin = stored.provenance.origin if stored.provenance else "unknown"
        if has_users_training(trial) and origin != "trained":
            return stored.trained
        lineage = self.lineage(job, trial)
        assert lineage is not None
        if stored.provenance and lineage.matches(stored.provenance.lineage):
            return stored.trained
        if may_adopt(stored.provenance) and not has_users_training(trial):
            provenance = Provenance(weights=stored.trained.weights, origin=origin, lineage=lineage)
            for each_key in {key, found_at}:
                keep_model(self._store, each_key, stored.trained, provenance)
            return stored.trained
        if origin == "imported":
            self._progress.note_once(
                f"{job.task.name}: your code now gives other data or initial weights than when its imported "
                "models were first used, so new ones are trained. To cache the new ones, run "
                "`benchmark cache clear imported`."
            )
        return None


class Preparer:
    """The model's stage and then the truth's, for each of a job's trials."""

    def __init__(
        self, store: Store, executor: Executor, progress: Progress, *, retrain: bool = False, run_id: str | None = None
    ) -> None:
        self.models = Models(store, executor, progress, retrain=retrain, run_id=run_id)
        self._store, self._executor, self._progress = store, executor, progress
        self._established: dict[str, Established] = {}
        self._trial_keys: dict[tuple[str, str], str] = {}

    def cached(self, job: Job) -> dict[str, Certified]:
        """By name, the trials that need no work."""
        found = {}
        for group in job.groups:
            twins = self._twins(job, group)
            if twins and (established := self._cached_truth(twins)):
                for trial, weights, evidence in zip(group, twins.weights, established.evidence, strict=True):
                    found[trial.name] = Certified(weights, self._trial_keys[job.task.name, trial.name], evidence)
        return found

    def certified(self, job: Job) -> dict[str, Certified]:
        """All the trials. One at a time where that costs nothing, so that each model reports as it is finished."""
        known, sharing = self.cached(job), defaultdict(list)
        for group in job.groups:
            if group[0].name not in known:
                sharing[tuple(job.model_keys[trial.name] for trial in group)].append(group)
        batches = list(sharing.values())
        spot_checked = 0
        for wave in [batches] if self._executor.shares_out(job.trials[0]) else [[each] for each in batches]:
            self.models.train(job, [trial for groups in wave for group in groups for trial in group])
            spot_checked += self._establish(job, wave)
        if spot_checked:
            self._progress.note(f"{job.task.name}: spot-checked the shipped certificates of {spot_checked} trials")
        return self.cached(job)

    def prepared(
        self, job: Job, certified: Mapping[str, Certified], *, uncertified: bool = False
    ) -> dict[str, PreparedTrial]:
        """The trials that methods run on. A ranked task leaves out the uncertified; a study plots them."""
        prepared = {}
        for group in job.groups:
            if uncertified or not job.task.ranked or _are_certified(group, certified):
                for trial in group:
                    own = certified[trial.name]
                    if answers := first_answers(own.evidence, job.samples):
                        prepared[trial.name] = PreparedTrial(
                            trial=trial,
                            modality=job.task.modality,
                            source=job.source,
                            weights=own.weights,
                            device=self._device,
                            key=own.key,
                            answers=answers,
                        )
        return prepared

    @cached_property
    def _device(self) -> str:
        return self._executor.device_kind()

    def _twins(self, job: Job, group: Group) -> Twins | None:
        weights = tuple(filter(None, (self.models.weights(job, trial) for trial in group)))
        if len(weights) < len(group):
            return None
        for trial, own in zip(group, weights, strict=True):
            if (job.task.name, trial.name) not in self._trial_keys:
                key = trial_key(trial, job.source, own, self._device, self.models.lineage(job, trial))
                self._trial_keys[job.task.name, trial.name] = key
        key = truth_key([self._trial_keys[job.task.name, trial.name] for trial in group])
        return Twins(group, tuple(job.model_keys[trial.name] for trial in group), weights, key)

    def _cached_truth(self, twins: Twins) -> Established | None:
        if twins.key not in self._established and twins.is_cacheable:
            found = self._store.read(Established, twins.key)
            if found and are_installed(found.libraries):
                self._established[twins.key] = found
        return self._established.get(twins.key)

    def _establish(self, job: Job, wave: Sequence[Sequence[Group]]) -> int:
        """Give the number of trials whose shipped evidence held. Equal checkpoints are examined once."""
        steps = []
        for groups in wave:
            every = filter(None, (self._twins(job, group) for group in groups))
            if distinct := {twins.key: twins for twins in every if not self._cached_truth(twins)}:
                title = model_title(job, job.model_keys[groups[-1][-1].name])
                steps.append(
                    Establish(title=title, groups=(*distinct.values(),), source=job.source, device=self._device)
                )
        spot_checked = 0
        for step, found in _outcomes(self._executor, steps):
            for twins, established in zip(step.groups, found, strict=True):
                if twins.is_cacheable:
                    self._store.write(twins.key, established)
                self._established[twins.key] = established
                spot_checked += len(twins.trials) if established.shipped else 0
            if not all(each.shipped for each in found):
                final = found if shares_its_model(step.trial) else found[-1:]
                certificates = [evidence.certificate for each in final for evidence in each.evidence]
                self._progress.note(f"{step.title}: {_status(certificates)}")
        return spot_checked


def model_title(job: Job, key: str) -> str:
    trials = [trial for trial in job.trials if job.model_keys[trial.name] == key]
    name = f"{trials[0].name} to {trials[-1].name}" if shares_its_model(trials[0]) else trials[-1].name
    keys = list(dict.fromkeys(job.model_keys.values()))
    return f"{job.task.name} {name} ({keys.index(key) + 1}/{len(keys)})"


def unscored_trials(job: Job, certified: Mapping[str, Certified]) -> dict[str, TrialResult]:
    units = evidence_units(job.trials)
    return {
        trial.name: TrialResult(
            name=trial.name,
            manipulation=trial.manipulation,
            pair=trial.pair,
            unit=units[trial.name],
            factors=trial.factors,
            spec=stored_spec(trial),
            weights=certified[trial.name].weights,
            certificate=certified[trial.name].evidence.certificate,
            counted=job.info.across_models or _are_certified(group, certified),
        )
        for group in job.groups
        for trial in group
    }


def _are_certified(group: Group, certified: Mapping[str, Certified]) -> bool:
    return all(certified[trial.name].evidence.certificate.certified for trial in group)


def _outcomes(executor: Executor, steps: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """Each step with its outcome, as it ends. These run no method, so a failure ends the run."""
    for position, outcome in executor.run(steps):
        if isinstance(outcome, Failure):
            raise BenchmarkError(f"Preparing {steps[position].title} failed: {outcome.reason}")
        yield steps[position], outcome


def _status(certificates: Sequence[Certificate]) -> str:
    certified = sum(each.certified for each in certificates)
    accuracies = [each.accuracy for each in certificates if each.accuracy is not None]
    if len(certificates) > 1:
        measured, outcome = "lowest accuracy", f"{certified} of its {len(certificates)} trials certified"
    else:
        measured, outcome = "accuracy", "certified" if certified else "not certified"
    return f"{measured} {min(accuracies):.1%}, {outcome}" if accuracies else outcome
