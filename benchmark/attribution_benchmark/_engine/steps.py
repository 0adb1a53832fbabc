"""The steps of a run. Each is a picklable value, and running one twice changes nothing.

A step's cache key covers all its fields. `compare=False` marks those that cannot change its outcome.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.progress import Progress
from .._code.dependencies import loaded_libraries
from .._code.importing import files_run
from .._code.own import blamed_on_the_method
from .._contracts.examples import ModifiedData
from .._contracts.metric import info_of
from .._contracts.modality import modality_named
from .._contracts.source import LocatedSource
from .._contracts.task import Trial
from .._methods.binding import Binding, bind, load
from .._methods.description import Description, describe
from .._methods.reference import Reference
from .._scores import measure as observation
from .._scores.metric_lookup import input_metrics
from .._scores.summary import read_alone
from .._store.cache import Cache, Certification, Scored, ShippedCertification, TrainedModel
from .._store.keys import shipped_key
from .._store.records import MethodInfo
from .exchange import export_id, read_maps
from .remarks import CheckResult

if TYPE_CHECKING:
    import torch

    from .explain import Explanation
    from .open_trial import OpenTrial

Outcome = TypeVar("Outcome", covariant=True)


@dataclass(frozen=True)
class Runtime:
    """What belongs to the machine that runs a step, not to the step."""

    store: Cache
    device: str
    progress: Progress

    def pick_device(self, kind: str) -> torch.device:
        from .runtime import pick_device

        return pick_device(kind if self.device == "auto" else self.device)


class Step(Protocol[Outcome]):
    @property
    def method(self) -> Reference | None:
        """The method whose code it runs, if any."""

    def run(self, runtime: Runtime) -> Outcome: ...


def anonymous(trial: Trial) -> Trial:
    """Without what only tables read, so that equal work has one key whichever task asks for it."""
    pair = trial.pair and "twin"
    return trial.model_copy(update={"name": "", "manipulation": "", "factors": {}, "checkpoint": None, "pair": pair})


@dataclass(frozen=True)
class Describe:
    method: Reference

    def run(self, runtime: Runtime) -> Description:
        if not (self.method.built_in or self.method.maps):
            import torch  # noqa: F401 (seconds that a timeout should not count)

            runtime.progress._method_starts()
        with blamed_on_the_method(BenchmarkError):
            return describe(self.method)


@dataclass(frozen=True)
class Certify:
    """What a certificate depends on. `Train` does the work, since it has built the data already."""

    trial: Trial
    source: LocatedSource
    weights: str
    device: str
    libraries: tuple[str | None, ...]

    @classmethod
    def of(cls, trial: Trial, source: LocatedSource, weights: str, device: str) -> Certify:
        alone = anonymous(trial).model_copy(update={"pair": None})
        return cls(alone, source, weights, device, tuple(map(registry.installed_version, trial.data.libraries)))


@dataclass(frozen=True)
class Train:
    """Train one model unless the store has it, and certify it for each trial that uses it."""

    title: str
    key: str
    trials: tuple[Trial, ...]
    source: LocatedSource
    device: str
    afresh: bool
    method: None = None

    def run(self, runtime: Runtime) -> tuple[TrainedModel, list[Certification]]:
        from .train import train

        first, store, device = self.trials[0], runtime.store, runtime.pick_device(self.device)
        data = first.data.build(self.source, runtime.progress)
        with store.lock(self.key):
            trained = None if self.afresh else store.read(TrainedModel, self.key)
            if trained is None or not all(store.read_weights(digest) for digest in trained.all_weights()):
                with runtime.progress.bar(f"Training {self.title}", 1) as advance:
                    trained = train(
                        first,
                        self.source,
                        data,
                        device,
                        store=store,
                        key=self.key,
                        advance=advance,
                        note=lambda line: runtime.progress.note(f"{self.title}: {line}"),
                    )
                store.write(self.key, trained)
                store.drop_unfinished(self.key)
        return trained, self._certify(trained, data, runtime, device)

    def _certify(
        self, trained: TrainedModel, data: ModifiedData, runtime: Runtime, device: torch.device
    ) -> list[Certification]:
        from .certify import certify_model
        from .spot_check import mismatch
        from .train import load_trained

        store = runtime.store
        load = lru_cache(1)(lambda weights: load_trained(self.trials[0], data, store.require_weights(weights), device))

        def certification(trial: Trial, weights: str) -> Certification:
            if shipped := store.read(ShippedCertification, shipped_key(self.key, trial, weights)):
                if (reason := mismatch(shipped, trial, load(weights), data)) is None:
                    return shipped.certification
                runtime.progress.note(
                    f"{self.title}: the certificate of {trial.name} is measured in full, as {reason}."
                )
            return certify_model(trial, load(weights), data, weights)

        # Checkpoints that training never reached have the same weights, and are certified once.
        wanted = [(trained.weights_at(trial.checkpoint), trial.labelling, trial.bar) for trial in self.trials]
        distinct = dict(zip(wanted, self.trials, strict=True))
        found = {key: certification(trial, key[0]) for key, trial in distinct.items()}
        return [found[key] for key in wanted]


@dataclass(frozen=True)
class PreparedTrial:
    """A trained model, with the held-out inputs that are explained."""

    trial: Trial
    modality: str
    source: LocatedSource
    weights: str
    indices: tuple[int, ...]
    device: str
    targets: tuple[int, ...] = ()
    """The classes to explain, where a shipped certificate fixes them."""

    @property
    def export_id(self) -> str:
        return export_id(self.trial, self.source, self.weights, self.indices)

    def load(self, runtime: Runtime) -> OpenTrial:
        from .open_trial import OpenTrial
        from .train import load_model

        data = self.trial.data.build(self.source, runtime.progress)
        model = load_model(
            self.trial, data, runtime.store.require_weights(self.weights), runtime.pick_device(self.device)
        )
        targets = dict(zip(self.indices, self.targets, strict=False))
        return OpenTrial(self.trial, modality_named(self.modality), data, model, targets)


@dataclass(frozen=True)
class Explain:
    """One method's signed attributions, an array for each input."""

    title: str
    prepared: PreparedTrial
    method: Reference

    def run(self, runtime: Runtime) -> list[Any]:
        explanation = _explain(self.title, self.prepared.load(runtime), self.prepared, self.method, runtime)
        return [each != 0 if batch.boolean else each for batch in explanation.batches for each in batch.attributions]


@dataclass(frozen=True, kw_only=True)
class Score:
    title: str = field(compare=False)
    prepared: PreparedTrial
    method: Reference
    info: MethodInfo
    """The method's parameters, and the digest of its code."""
    headline: str
    metrics: tuple[str, ...]
    """The task's own."""
    registered_code: tuple[str, ...]
    """Digests of the modality and of those metrics, where another package defines them."""
    files: dict[str, str] = field(compare=False)
    """The method's files, for a worker on another machine. `info` covers their content."""
    maps_file: Path | None = None
    """Where its maps are, if they were supplied."""
    with_cases: bool = False
    with_example: bool = False
    with_maps: bool = field(default=False, compare=False)

    def run(self, runtime: Runtime) -> tuple[Scored, bytes | None]:
        """The scores and, if asked for, all that was measured."""
        from .example import example_of
        from .observe import as_explanation, extreme_cases, score

        opened, indices = self.prepared.load(runtime), self.prepared.indices
        if self.maps_file:
            maps = read_maps(self.maps_file, self.prepared.export_id, len(indices))
            explanation = as_explanation(opened, indices, maps, f"{self.maps_file}: map_")
        else:
            explanation = _explain(self.title, opened, self.prepared, self.method, runtime)
        own = input_metrics(self.metrics)
        scores, observations = score(opened, explanation, own)
        cases = extreme_cases(opened, read_alone(scores, map(info_of, own)), observations, self.headline)
        first = observations[indices[0]]
        # A user's method has a process to itself, so all that was imported there is its own or its task's.
        found = {} if self.method.built_in else files_run()
        scored = Scored(
            scores=scores,
            cases=tuple(cases) if self.with_cases else (),
            example=example_of(opened, indices[0], first.details.signed) if self.with_example else None,
            files={file: content for file, content in found.items() if content not in self.files.values()},
            libraries={name: registry.installed_version(name) for name in sorted(loaded_libraries())},
        )
        return scored, observation.as_bytes(observations) if self.with_maps else None


@dataclass(frozen=True)
class Check:
    """Try a method on a probe: a trial so small that it takes a second."""

    trial: Trial
    modality: str
    source: LocatedSource
    method: Reference

    def run(self, runtime: Runtime) -> CheckResult:
        from .method_check import MethodCheck

        data = self.trial.data.build(self.source, Progress())
        return MethodCheck(_bind(self.method, runtime), self.trial, modality_named(self.modality), data).run()


def _explain(
    title: str, opened: OpenTrial, prepared: PreparedTrial, method: Reference, runtime: Runtime
) -> Explanation:
    from .explain import explain_all

    binding = _bind(method, runtime)
    with runtime.progress.bar(f"Running {title}", len(prepared.indices)) as advance:
        return explain_all(binding, opened, prepared.indices, advance)


def _bind(method: Reference, runtime: Runtime) -> Binding:
    runtime.progress._method_starts()
    with blamed_on_the_method():
        return bind(load(method), method)
