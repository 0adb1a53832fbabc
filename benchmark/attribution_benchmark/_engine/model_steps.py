"""The steps that come before any method: training a model, and establishing its truth."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from .._base.files import digest
from .._code.own import recording
from .._code.reads import Reads
from .._contracts.model import Recipe
from .._contracts.source import LocatedSource
from .._contracts.task import Trial
from .._store.entries import Established, Provenance, ShippedTruth, TrainedModel
from .._store.keys import shipped_key, users_files
from .._store.models import is_current, is_whole, keep_model, keep_retrained, stored_model
from .steps import Runtime

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, kw_only=True)
class Train:
    """Train one model, unless another command has done so meanwhile."""

    title: str
    key: str
    trial: Trial
    source: LocatedSource
    device: str
    code_state: str
    afresh: bool
    method: None = None

    @property
    def stored_weights(self) -> set[str]:
        return set()

    def run(self, runtime: Runtime) -> tuple[TrainedModel, Provenance]:
        from .train import train

        store, progress, files = runtime.store, runtime.progress, users_files(self.trial)
        with store.lock(self.key), runtime.threads_for(self.trial, self.device):
            stored = None if self.afresh else stored_model(store, self.key)
            if (
                stored
                and stored.provenance
                and is_current(stored.provenance, self.code_state)
                and is_whole(store, stored.trained)
            ):
                return stored.trained, stored.provenance
            with recording(files) as reads, progress.bar(f"Training {self.title}", 1) as advance:
                data = self.trial.data.build(self.source, progress)
                trained = train(
                    self.trial,
                    self.source,
                    data,
                    runtime.pick_device(self.device),
                    store=store,
                    key=self.key,
                    advance=advance,
                    note=lambda line: progress.note(f"{self.title}: {line}"),
                    inputs=lambda: digest(self.code_state, reads().as_json()),
                )
            provenance = Provenance(
                weights=trained.weights, origin="trained", reads=reads(), code_state=self.code_state
            )
            (keep_retrained if self.afresh else keep_model)(store, self.key, trained, provenance)
            store.drop_unfinished(self.key)
        return trained, provenance


@dataclass(frozen=True, kw_only=True)
class Rehearse:
    """Build a model and some inputs, to see what their code reads, for a model that came with no record of that."""

    title: str
    trial: Trial
    source: LocatedSource
    method: None = None

    def run(self, runtime: Runtime) -> Reads:
        import torch

        from .train import as_built, own_part

        trial = self.trial
        with recording(users_files(trial)) as reads, torch.no_grad():
            data = trial.data.build(self.source, runtime.progress)
            model = own_part(trial, as_built(trial, data, torch.device("cpu")).eval())
            some = range(min(trial.recipe.batch_budget, data.size("train")))
            for swapped in (False, True):
                trial.recipe.logits(model, data.examples("train", some, trial.labelling, swapped=swapped))
        return reads()


@dataclass(frozen=True)
class Twins:
    """One trial or twins, with what their truth is stored under."""

    trials: tuple[Trial, ...]
    model_keys: tuple[str, ...]
    weights: tuple[str, ...]
    key: str


@dataclass(frozen=True, kw_only=True)
class Establish:
    """Find the truth for some trials that share their data, and load each of their models once."""

    title: str
    groups: tuple[Twins, ...]
    source: LocatedSource
    device: str
    method: None = None

    @property
    def trial(self) -> Trial:
        return self.groups[0].trials[0]

    @property
    def stored_weights(self) -> set[str]:
        pairs = (pair for group in self.groups for pair in zip(group.trials, group.weights, strict=True))
        return {weights for trial, weights in pairs if isinstance(trial.recipe, Recipe)}

    def run(self, runtime: Runtime) -> list[Established]:
        """A truth chooses its own batches. If they do not fit on a GPU, the same weights are examined on the host."""
        import torch

        from .runtime import release_memory

        with suppress(torch.OutOfMemoryError), runtime.threads_for(self.trial, self.device):
            return self._run_on(runtime.pick_device(self.device), runtime)
        release_memory()
        runtime.progress.note(f"{self.title}: the truth is measured on the CPU, since the GPU ran out of memory.")
        return self._run_on(torch.device("cpu"), runtime)

    def _run_on(self, device: torch.device, runtime: Runtime) -> list[Established]:
        from .establish import establish, mismatch, trial_model
        from .train import load_whole

        store = runtime.store
        trials = {
            key: trial for group in self.groups for key, trial in zip(group.model_keys, group.trials, strict=True)
        }
        load = lru_cache(2)(lambda key, weights: load_whole(trials[key], data, store, weights, device))
        found = []
        with recording(
            {file for group in self.groups for trial in group.trials for file in users_files(trial)}
        ) as reads:
            data = self.trial.data.build(self.source, runtime.progress)
            for group in self.groups:
                first = group.trials[0]
                twins = [
                    trial_model(*each)
                    for each in zip(group.trials, map(load, group.model_keys, group.weights), strict=True)
                ]
                if shipped := store.read(ShippedTruth, shipped_key(group.trials, group.model_keys, group.weights)):
                    if (reason := mismatch(first, shipped, data, twins)) is None:
                        found.append((shipped.evidence, True))
                        continue
                    runtime.progress.note(
                        f"{self.title}: the certificate of {first.name} is measured in full, as {reason}."
                    )
                found.append((establish(first, data, twins), False))
        read = reads().with_libraries()
        return [Established(evidence=evidence, shipped=shipped, reads=read) for evidence, shipped in found]
