"""The units of work. Each is a picklable value, and running one twice changes nothing."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

from .._core.errors import BenchmarkError
from .._core.progress import Progress
from .._core.source import LocatedSource
from .._core.store import Scored, Store, TrainedModel, Verdict
from .._core.task import Trial
from .._methods.description import Description, describe
from .._methods.faults import blamed_on_the_method
from .._methods.reference import Reference
from .keys import training_key

Outcome = TypeVar("Outcome", covariant=True)


@dataclass(frozen=True)
class Workplace:
    """What belongs to the machine that runs a unit, not to the unit."""

    store: Store
    device: str
    progress: Progress


class Unit(Protocol[Outcome]):
    @property
    def method(self) -> Reference | None:
        """The method whose code it runs, if any."""

    def run(self, place: Workplace) -> Outcome: ...


@dataclass(frozen=True)
class Describe:
    method: Reference

    def run(self, place: Workplace) -> Description:
        if not self.method.built_in:
            import torch  # noqa: F401 (seconds that a timeout should not count)

            place.progress.method_starts()
        with blamed_on_the_method(BenchmarkError):
            return describe(self.method)


@dataclass(frozen=True)
class Train:
    """Train one model unless the store has it, and certify it for each trial that uses it."""

    title: str
    trials: tuple[Trial, ...]
    source: LocatedSource
    afresh: bool
    method: None = None

    def run(self, place: Workplace) -> tuple[TrainedModel, list[Verdict]]:
        from .._training.certify import examine
        from .._training.runtime import pick_device
        from .._training.train import load_model, train

        first, store, device = self.trials[0], place.store, pick_device(place.device)
        data = first.data.build(self.source, place.progress)
        key = training_key(first, self.source)
        with store.lock(key):
            trained = None if self.afresh else store.read(TrainedModel, key)
            if trained is None or not all(store.read_weights(digest) for digest in trained.all_weights()):
                with place.progress.bar(f"Training {self.title}", 1) as advance:
                    trained = train(first, self.source, data, device, store, advance)
                store.write(key, trained)
        verdicts: dict[tuple[str, float], Verdict] = {}
        for trial in self.trials:
            if ((weights := trained.weights_at(trial.checkpoint)), trial.bar) not in verdicts:
                model = load_model(trial, data, store.require_weights(weights), device)
                verdicts[weights, trial.bar] = examine(trial, model, data, weights)
        return trained, [verdicts[trained.weights_at(trial.checkpoint), trial.bar] for trial in self.trials]


@dataclass(frozen=True)
class Score:
    title: str
    trial: Trial
    source: LocatedSource
    weights: str
    indices: tuple[int, ...]
    method: Reference
    code: tuple[str, ...]
    """The method's files, for a worker on another machine."""
    with_maps: bool

    def run(self, place: Workplace) -> tuple[Scored, bytes | None]:
        """The scores and, if asked for, the maps as a safetensors file."""
        import safetensors.numpy

        from .._methods.binding import bind, is_oracle
        from .._methods.loading import load
        from .._scoring.score import Scorer
        from .._training.runtime import pick_device
        from .._training.train import load_model

        data = self.trial.data.build(self.source, place.progress)
        model = load_model(self.trial, data, place.store.require_weights(self.weights), pick_device(place.device))
        place.progress.method_starts()
        with blamed_on_the_method():
            binding = bind(load(self.method), self.method)
        scorer = Scorer(binding, self.trial, data, model, is_oracle(self.method), illustrated=not self.method.control)
        with place.progress.bar(f"Scoring {self.title}", len(self.indices)) as advance:
            scored, maps = scorer.score(self.indices, advance)
        if not self.with_maps:
            return scored, None
        tensors = {str(index): heat.copy() for index, heat in maps.items()}
        return scored, safetensors.numpy.save(tensors, metadata={"format": "maps", "format_version": "1"})


@dataclass(frozen=True)
class Check:
    """Try a method on a probe: a trial so small that it takes a second."""

    trial: Trial
    source: LocatedSource
    method: Reference

    def run(self, place: Workplace) -> tuple[list[str], float | None]:
        from .._methods.binding import bind, is_oracle
        from .._methods.loading import load
        from .._scoring.examination import Examination

        data = self.trial.data.build(self.source, Progress())
        place.progress.method_starts()
        with blamed_on_the_method():
            binding = bind(load(self.method), self.method)
        return Examination(binding, self.trial, data, is_oracle(self.method)).run()
