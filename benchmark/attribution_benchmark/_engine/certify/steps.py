"""The step that examines a job's models, or spot-checks the evidence that ships with them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import torch

from ..._code.dependencies import loaded_libraries
from ..._contracts.model import Recipe
from ..._contracts.source import LocatedSource
from ..._contracts.task import Trial
from ..._store.entries import Established, ShippedTruth
from ..._store.keys import own_classes, shipped_key
from ..devices import release_memory
from ..step import Runtime
from ..train.training import load_whole
from .evidence import establish, mismatch, trial_model


@dataclass(frozen=True)
class Twins:
    """One trial or twins, with what their truth is stored under."""

    trials: tuple[Trial, ...]
    model_keys: tuple[str, ...]
    weights: tuple[str, ...]
    key: str

    @property
    def is_cacheable(self) -> bool:
        """Whether only built-in classes establish the truth. A user's always runs."""
        return not any(own_classes(trial) for trial in self.trials)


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
        stored = set()
        for group in self.groups:
            for trial, weights in zip(group.trials, group.weights, strict=True):
                if isinstance(trial.recipe, Recipe):
                    stored.add(weights)
        return stored

    def run(self, runtime: Runtime) -> list[Established]:
        """Return what is established for each group.

        A truth chooses its own batches. If they do not fit on a GPU, the same weights are examined on the CPU.
        """
        with suppress(torch.OutOfMemoryError), runtime.threads_for(self.trial, self.device):
            return self._run_on(runtime.pick_device(self.device), runtime)
        release_memory()
        runtime.progress.note(f"{self.title}: the truth is measured on the CPU, since the GPU ran out of memory.")
        return self._run_on(torch.device("cpu"), runtime)

    def _run_on(self, device: torch.device, runtime: Runtime) -> list[Established]:
        store = runtime.store
        trials: dict[str, Trial] = {}
        for group in self.groups:
            trials.update(zip(group.model_keys, group.trials, strict=True))
        data = self.trial.data.build(self.source, runtime.progress)

        @lru_cache(2)  # room for a pair of twin models
        def load(key: str, weights: str) -> torch.nn.Module:
            return load_whole(trials[key], data, store, weights, device)

        outcomes = []
        for group in self.groups:
            first = group.trials[0]
            models = map(load, group.model_keys, group.weights)
            twins = [trial_model(trial, model) for trial, model in zip(group.trials, models, strict=True)]
            shipped = store.read(ShippedTruth, shipped_key(group.trials, group.model_keys, group.weights))
            if shipped:
                reason = mismatch(first, shipped, data, twins)
                if reason is None:
                    outcomes.append((shipped.evidence, True))
                    continue
                runtime.progress.note(
                    f"{self.title}: the certificate of {first.name} is measured in full, as {reason}."
                )
            outcomes.append((establish(first, data, twins), False))
        libraries = loaded_libraries()
        return [Established(evidence=evidence, shipped=shipped, libraries=libraries) for evidence, shipped in outcomes]
