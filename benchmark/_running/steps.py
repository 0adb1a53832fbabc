"""The steps of a run. Each is a picklable value, and running one twice changes nothing.

A step's cache key covers all its fields. `compare=False` marks those that cannot change its outcome.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .._code.dependencies import loaded_libraries
from .._code.faults import blamed_on_the_method
from .._code.importing import files_run
from .._core import registry
from .._core.data import ModifiedData
from .._core.errors import BenchmarkError
from .._core.metric import info_of
from .._core.progress import Progress
from .._core.records import MethodInfo
from .._core.source import LocatedSource
from .._core.store import Certification, Scored, ShippedCertification, Store, TrainedModel
from .._core.task import Trial
from .._data.modality import modality_named
from .._methods.binding import Binding, bind
from .._methods.description import Description, describe
from .._methods.loading import load
from .._methods.reference import Reference
from .._scoring import observation
from .._scoring.metric_lookup import registered_metric
from .._scoring.readings import read_alone
from .._scoring.remarks import Remarks
from .exchange import export_id, read_maps
from .keys import shipped_key

if TYPE_CHECKING:
    import torch

    from .._scoring.attribute import Explanation
    from .._scoring.subject import Subject

Outcome = TypeVar("Outcome", covariant=True)


@dataclass(frozen=True)
class Workplace:
    """What belongs to the machine that runs a step, not to the step."""

    store: Store
    device: str
    progress: Progress

    def pick_device(self, kind: str) -> torch.device:
        from .._training.runtime import pick_device

        return pick_device(kind if self.device == "auto" else self.device)


class Step(Protocol[Outcome]):
    @property
    def method(self) -> Reference | None:
        """The method whose code it runs, if any."""

    def run(self, place: Workplace) -> Outcome: ...


def anonymous(trial: Trial) -> Trial:
    """Without what only tables read, so that equal work has one key whichever task asks for it."""
    pair = trial.pair and "twin"
    return trial.model_copy(update={"name": "", "manipulation": "", "factors": {}, "checkpoint": None, "pair": pair})


@dataclass(frozen=True)
class Describe:
    method: Reference

    def run(self, place: Workplace) -> Description:
        if not (self.method.built_in or self.method.maps):
            import torch  # noqa: F401 (seconds that a timeout should not count)

            place.progress._method_starts()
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

    def run(self, place: Workplace) -> tuple[TrainedModel, list[Certification]]:
        from .._training.train import train

        first, store, device = self.trials[0], place.store, place.pick_device(self.device)
        data = first.data.build(self.source, place.progress)
        with store.lock(self.key):
            trained = None if self.afresh else store.read(TrainedModel, self.key)
            if trained is None or not all(store.read_weights(digest) for digest in trained.all_weights()):
                with place.progress.bar(f"Training {self.title}", 1) as advance:
                    trained = train(
                        first,
                        self.source,
                        data,
                        device,
                        store=store,
                        key=self.key,
                        advance=advance,
                        note=lambda line: place.progress.note(f"{self.title}: {line}"),
                    )
                store.write(self.key, trained)
                store.drop_unfinished(self.key)
        return trained, self._certify(trained, data, place, device)

    def _certify(
        self, trained: TrainedModel, data: ModifiedData, place: Workplace, device: torch.device
    ) -> list[Certification]:
        from .._training.certify import certify_model
        from .._training.spot_check import mismatch
        from .._training.train import load_trained

        store = place.store
        load = lru_cache(1)(lambda weights: load_trained(self.trials[0], data, store.require_weights(weights), device))

        def certification(trial: Trial, weights: str) -> Certification:
            if shipped := store.read(ShippedCertification, shipped_key(self.key, trial, weights)):
                if (reason := mismatch(shipped, trial, load(weights), data)) is None:
                    return shipped.certification
                place.progress.note(f"{self.title}: the certificate of {trial.name} is measured in full, as {reason}.")
            return certify_model(trial, load(weights), data, weights)

        # Checkpoints that training never reached have the same weights, and are certified once.
        wanted = [(trained.weights_at(trial.checkpoint), trial.labelling, trial.bar) for trial in self.trials]
        distinct = dict(zip(wanted, self.trials, strict=True))
        found = {key: certification(trial, key[0]) for key, trial in distinct.items()}
        return [found[key] for key in wanted]


@dataclass(frozen=True)
class Exhibit:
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

    def load(self, place: Workplace) -> Subject:
        from .._scoring.subject import Subject
        from .._training.train import load_model

        data = self.trial.data.build(self.source, place.progress)
        model = load_model(self.trial, data, place.store.require_weights(self.weights), place.pick_device(self.device))
        targets = dict(zip(self.indices, self.targets, strict=False))
        return Subject(self.trial, modality_named(self.modality), data, model, targets)


@dataclass(frozen=True)
class Explain:
    """One method's signed attributions, an array for each input."""

    title: str
    exhibit: Exhibit
    method: Reference

    def run(self, place: Workplace) -> list[Any]:
        explanation = _explain(self.title, self.exhibit.load(place), self.exhibit, self.method, place)
        return [each != 0 if batch.boolean else each for batch in explanation.batches for each in batch.attributions]


@dataclass(frozen=True, kw_only=True)
class Score:
    title: str = field(compare=False)
    exhibit: Exhibit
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

    def run(self, place: Workplace) -> tuple[Scored, bytes | None]:
        """The scores and, if asked for, all that was measured."""
        from .._scoring.example import example_of
        from .._scoring.score import extreme_cases, score
        from .._scoring.supplied import as_explanation

        subject, indices = self.exhibit.load(place), self.exhibit.indices
        if self.maps_file:
            maps = read_maps(self.maps_file, self.exhibit.export_id, len(indices))
            explanation = as_explanation(subject, indices, maps, f"{self.maps_file}: map_")
        else:
            explanation = _explain(self.title, subject, self.exhibit, self.method, place)
        own = [registered_metric(name) for name in self.metrics]
        scores, observations = score(subject, explanation, own)
        cases = extreme_cases(subject, read_alone(scores, map(info_of, own)), observations, self.headline)
        first = observations[indices[0]]
        # A user's method has a process to itself, so all that was imported there is its own or its task's.
        found = {} if self.method.built_in else files_run()
        scored = Scored(
            scores=scores,
            cases=tuple(cases) if self.with_cases else (),
            example=example_of(subject, indices[0], first.details.signed) if self.with_example else None,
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

    def run(self, place: Workplace) -> Remarks:
        from .._scoring.method_check import MethodCheck

        data = self.trial.data.build(self.source, Progress())
        return MethodCheck(_bind(self.method, place), self.trial, modality_named(self.modality), data).run()


def _explain(title: str, subject: Subject, exhibit: Exhibit, method: Reference, place: Workplace) -> Explanation:
    from .._scoring.attribute import explain_all

    binding = _bind(method, place)
    with place.progress.bar(f"Running {title}", len(exhibit.indices)) as advance:
        return explain_all(binding, subject, exhibit.indices, advance)


def _bind(method: Reference, place: Workplace) -> Binding:
    place.progress._method_starts()
    with blamed_on_the_method():
        return bind(load(method), method)
