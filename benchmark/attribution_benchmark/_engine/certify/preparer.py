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
        for step, found in outcomes_of(self._executor, steps):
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


def _status(certificates: Sequence[Certificate]) -> str:
    certified = sum(each.certified for each in certificates)
    accuracies = [each.accuracy for each in certificates if each.accuracy is not None]
    if len(certificates) > 1:
        measured, outcome = "lowest accuracy", f"{certified} of its {len(certificates)} trials certified"
    else:
        measured, outcome = "accuracy", "certified" if certified else "not certified"
    return f"{measured} {min(accuracies):.1%}, {outcome}" if accuracies else outcome
