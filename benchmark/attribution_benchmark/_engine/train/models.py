"""Which weights each trial gets: shipped, cached or imported ones, or else new ones."""

import uuid
from collections.abc import Iterable

from ..._base.progress import Progress
from ..._contracts.model import Pretrained
from ..._contracts.task import Trial, shares_its_model, training_spec
from ..._store.cache import Store
from ..._store.entries import Lineage, Provenance, TrainedModel
from ..._store.keys import has_users_code, has_users_training, is_known_by_its_spec
from ..._store.models import earlier_key, is_whole, keep_model, may_adopt, stored_model
from ..plan.jobs import Job
from ..step import Executor, outcomes_of
from .steps import TraceLineage, Train


class Models:
    """Decides which weights each trial gets. A model is looked up, or trained, once in a run."""

    def __init__(
        self, store: Store, executor: Executor, progress: Progress, *, retrain: bool = False, run_id: str | None = None
    ) -> None:
        """`run_id` is that of an unfinished run, whose models from users' training code are then used."""
        self._store = store
        self._executor = executor
        self._progress = progress
        self._retrain = retrain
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
                ((_, lineage),) = outcomes_of(self._executor, [step])
                self._lineages[key] = lineage
        return self._lineages[key]

    def weights(self, job: Job, trial: Trial) -> str | None:
        """Return the digest of the trial's weights, or None for a model that must be trained first."""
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
        for step, trained in outcomes_of(self._executor, steps):
            step.keep(self._store, trained)  # a cluster's worker has a cache of its own
            self._settled[step.key] = trained

    def _stored(self, job: Job, trial: Trial, key: str) -> TrainedModel | None:
        stored_key: str | None = key
        if self._store.read(TrainedModel, key) is None and is_known_by_its_spec(trial, job.source):
            stored_key = earlier_key(self._store, training_spec(trial), job.source.info.digest)
        if stored_key is None:
            return None
        stored = stored_model(self._store, stored_key)
        if stored is None:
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
            for model_key in {key, stored_key}:
                keep_model(self._store, model_key, stored.trained, provenance)
            return stored.trained
        if origin == "imported":
            self._progress.note_once(
                f"{job.task.name}: your code now gives other data or initial weights than when its imported "
                "models were first used, so new ones are trained. To cache the new ones, run "
                "`benchmark cache clear imported`."
            )
        return None


def model_title(job: Job, key: str) -> str:
    trials = [trial for trial in job.trials if job.model_keys[trial.name] == key]
    name = f"{trials[0].name} to {trials[-1].name}" if shares_its_model(trials[0]) else trials[-1].name
    keys = list(dict.fromkeys(job.model_keys.values()))
    return f"{job.task.name} {name} ({keys.index(key) + 1}/{len(keys)})"
