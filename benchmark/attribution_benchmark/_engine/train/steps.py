"""The steps that train a model, and that run a user's factory or manipulation to see what it produces."""

from dataclasses import dataclass

from ..._contracts.source import LocatedSource
from ..._contracts.task import Trial
from ..._store.cache import Store
from ..._store.entries import Lineage, Provenance, TrainedModel
from ..._store.models import is_whole, keep_trained, stored_model
from ..step import Runtime
from .lineage import lineage_of
from .training import train


@dataclass(frozen=True, kw_only=True)
class Train:
    """Train one model, unless another command has done so meanwhile."""

    title: str
    key: str
    trial: Trial
    source: LocatedSource
    device: str
    lineage: Lineage | None
    afresh: bool
    method: None = None

    @property
    def stored_weights(self) -> set[str]:
        return set()

    def run(self, runtime: Runtime) -> TrainedModel:
        store, progress = runtime.store, runtime.progress
        with store.lock(self.key), runtime.threads_for(self.trial, self.device):
            finished = self._trained_meanwhile(store)
            if finished:
                return finished
            with progress.bar(f"Training {self.title}", 1) as advance:
                trained = train(
                    self.trial,
                    self.source,
                    self.trial.data.build(self.source, progress),
                    runtime.pick_device(self.device),
                    store=store,
                    key=self.key,
                    advance=advance,
                    note=lambda line: progress.note(f"{self.title}: {line}"),
                    lineage=self.lineage,
                )
            self.keep(store, trained)
            store.drop_unfinished(self.key)
        return trained

    def keep(self, store: Store, trained: TrainedModel) -> None:
        provenance = Provenance(weights=trained.weights, origin="trained", lineage=self.lineage)
        keep_trained(store, self.key, trained, provenance)

    def _trained_meanwhile(self, store: Store) -> TrainedModel | None:
        stored = None if self.afresh else stored_model(store, self.key)
        if stored is None or stored.provenance is None or not is_whole(store, stored.trained):
            return None
        if self.lineage is not None and not self.lineage.matches(stored.provenance.lineage):
            return None
        return stored.trained


@dataclass(frozen=True, kw_only=True)
class TraceLineage:
    """Run a user's factory or manipulation, to see whether it still produces what a stored model started from."""

    title: str
    trial: Trial
    source: LocatedSource
    method: None = None

    def run(self, runtime: Runtime) -> Lineage:
        with runtime.threads_for(self.trial, "cpu"):
            return lineage_of(self.trial, self.trial.data.build(self.source, runtime.progress))
