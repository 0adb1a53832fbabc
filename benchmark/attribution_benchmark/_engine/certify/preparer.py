"""Getting a job's models and their certificates, doing only what the cache lacks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._base.progress import Progress
from ..._code.dependencies import are_installed
from ..._contracts.task import Trial, evidence_units, shares_its_model, stored_spec
from ..._contracts.truth import Certificate, Evidence, first_answers
from ..._store.cache import Store
from ..._store.entries import Established
from ..._store.keys import trial_key, truth_key
from ..._store.records import TrialResult
from ..plan.jobs import Job
from ..step import Executor, outcomes_of
from ..train.models import Models, model_title
from .prepared_trial import PreparedTrial
from .steps import Establish, Twins

Group = tuple[Trial, ...]
"""A trial alone, or twins."""


@dataclass(frozen=True)
class Certified:
    """One trial's model, with what its truth found."""

    weights: str
    key: str
    evidence: Evidence


class Preparer:
    """Gets the model and then establishes its truth, for each of a job's trials."""

    def __init__(
        self, store: Store, executor: Executor, progress: Progress, *, retrain: bool = False, run_id: str | None = None
    ) -> None:
        self.models = Models(store, executor, progress, retrain=retrain, run_id=run_id)
        self._store = store
        self._executor = executor
        self._progress = progress
        self._established: dict[str, Established] = {}
        self._trial_keys: dict[tuple[str, str], str] = {}

    def cached(self, job: Job) -> dict[str, Certified]:
        """Return the trials that need no work, by name."""
        certified = {}
        for group in job.groups:
            twins = self._twins(job, group)
            established = self._cached_truth(twins) if twins else None
            if twins and established:
                for trial, weights, evidence in zip(group, twins.weights, established.evidence, strict=True):
                    certified[trial.name] = Certified(weights, self._trial_keys[job.task.name, trial.name], evidence)
        return certified

    def certified(self, job: Job) -> dict[str, Certified]:
        """Train and examine what the cache lacks, and return all the trials by name.

        Models are prepared one at a time where that costs nothing, so that each reports as it is finished.
        """
        known = self.cached(job)
        sharing = defaultdict(list)  # the groups that use the same models
        for group in job.groups:
            if group[0].name not in known:
                model_keys = tuple(job.model_keys[trial.name] for trial in group)
                sharing[model_keys].append(group)
        batches = list(sharing.values())
        if self._executor.shares_out(job.trials[0]):
            waves = [batches]
        else:
            waves = [[batch] for batch in batches]
        spot_checked = 0
        for wave in waves:
            trials: list[Trial] = []
            for groups in wave:
                for group in groups:
                    trials.extend(group)
            self.models.train(job, trials)
            spot_checked += self._establish(job, wave)
        if spot_checked:
            self._progress.note(f"{job.task.name}: {spot_checked} ready-trained models passed a spot check")
        return self.cached(job)

    def prepared(
        self, job: Job, certified: Mapping[str, Certified], *, uncertified: bool = False
    ) -> dict[str, PreparedTrial]:
        """Return the trials that methods run on. A ranked task leaves out the uncertified; a study plots them."""
        prepared = {}
        for group in job.groups:
            if uncertified or not job.task.ranked or _are_certified(group, certified):
                for trial in group:
                    model = certified[trial.name]
                    answers = first_answers(model.evidence, job.samples)
                    if answers:
                        prepared[trial.name] = PreparedTrial(
                            trial=trial,
                            modality=job.task.modality,
                            source=job.source,
                            weights=model.weights,
                            device=self._device,
                            key=model.key,
                            answers=answers,
                        )
        return prepared

    @cached_property
    def _device(self) -> str:
        return self._executor.device_kind()

    def _twins(self, job: Job, group: Group) -> Twins | None:
        """Return the group with its weights and keys, or None if one of its models must be trained first."""
        weights = []
        for trial in group:
            trial_weights = self.models.weights(job, trial)
            if trial_weights:
                weights.append(trial_weights)
        if len(weights) < len(group):
            return None
        for trial, trial_weights in zip(group, weights, strict=True):
            if (job.task.name, trial.name) not in self._trial_keys:
                key = trial_key(trial, job.source, trial_weights, self._device, self.models.lineage(job, trial))
                self._trial_keys[job.task.name, trial.name] = key
        key = truth_key([self._trial_keys[job.task.name, trial.name] for trial in group])
        model_keys = tuple(job.model_keys[trial.name] for trial in group)
        return Twins(group, model_keys, tuple(weights), key)

    def _cached_truth(self, twins: Twins) -> Established | None:
        if twins.key not in self._established and twins.is_cacheable:
            stored = self._store.read(Established, twins.key)
            if stored and are_installed(stored.libraries):
                self._established[twins.key] = stored
        return self._established.get(twins.key)

    def _establish(self, job: Job, wave: Sequence[Sequence[Group]]) -> int:
        """Establish the truth of these groups, and return the number of trials whose shipped evidence held.

        Equal checkpoints are examined once.
        """
        steps = []
        for groups in wave:
            distinct = {}
            for group in groups:
                twins = self._twins(job, group)
                if twins and not self._cached_truth(twins):
                    distinct[twins.key] = twins
            if distinct:
                title = model_title(job, job.model_keys[groups[-1][-1].name])
                steps.append(
                    Establish(title=title, groups=tuple(distinct.values()), source=job.source, device=self._device)
                )
        spot_checked = 0
        for step, outcomes in outcomes_of(self._executor, steps):
            for twins, established in zip(step.groups, outcomes, strict=True):
                if twins.is_cacheable:
                    self._store.write(twins.key, established)
                self._established[twins.key] = established
                if established.shipped:
                    spot_checked += len(twins.trials)
            if not all(established.shipped for established in outcomes):
                # Report on every head of a shared backbone, but only on the last of a model's checkpoints.
                final = outcomes if shares_its_model(step.trial) else outcomes[-1:]
                certificates: list[Certificate] = []
                for established in final:
                    certificates.extend(evidence.certificate for evidence in established.evidence)
                self._progress.note(f"{step.title}: {_status(certificates)}")
        return spot_checked


def unscored_trials(job: Job, certified: Mapping[str, Certified]) -> dict[str, TrialResult]:
    units = evidence_units(job.trials)
    results = {}
    for group in job.groups:
        for trial in group:
            results[trial.name] = TrialResult(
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
    return results


def _are_certified(group: Group, certified: Mapping[str, Certified]) -> bool:
    return all(certified[trial.name].evidence.certificate.certified for trial in group)


def _status(certificates: Sequence[Certificate]) -> str:
    certified = sum(certificate.certified for certificate in certificates)
    accuracies = [certificate.accuracy for certificate in certificates if certificate.accuracy is not None]
    if len(certificates) > 1:
        measured = "lowest accuracy"
        outcome = f"{certified} of its {len(certificates)} trials certified"
    else:
        measured = "accuracy"
        outcome = "certified" if certified else "not certified"
    return f"{measured} {min(accuracies):.1%}, {outcome}" if accuracies else outcome
