"""What a step is, and the steps that run a method. Each is a picklable value, and running one twice changes nothing."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from torch import nn

from .._base.errors import BenchmarkError
from .._base.files import digest
from .._base.progress import Progress
from .._code.dependencies import loaded_libraries
from .._code.own import blamed_on_the_method, registered_code
from .._contracts.modality import modality_named
from .._contracts.model import Recipe
from .._contracts.source import LocatedSource
from .._contracts.task import Trial, shares_its_model, training_spec
from .._contracts.truth import Answer
from .._methods.binding import Binding, bind, forget, load
from .._methods.description import CheckResult, Description, describe
from .._methods.reference import Reference
from .._scores.measure import as_bytes, score_inputs
from .._scores.metric_lookup import input_metrics
from .._store.cache import Store
from .._store.entries import Scored
from .._store.records import TrialScores
from .cost import measure_cost
from .curves import Areas, with_curves
from .exchange import export_id, read_maps
from .explain import Batching, Explanation, NotRepeatable, explain_all
from .machine import is_small, usable_cores
from .method_check import MethodCheck
from .observe import as_explanation, extreme_pictures, faults_of, observe_all
from .open_trial import OpenTrial
from .runtime import at_most_threads, device_name, pick_device, working_card
from .train import load_whole, own_part

Outcome = TypeVar("Outcome", covariant=True)


@dataclass(frozen=True)
class Runtime:
    """What belongs to the machine that runs a step, not to the step."""

    store: Store
    device: str
    progress: Progress
    threads: int | None = None
    """Its share of the cores, if other processes of the run have the rest."""
    card: int | None = None
    """The GPU to try first, where each process takes its own."""
    unbatched: set[object] = field(default_factory=set, compare=False)
    """The methods that have been seen to mind their batch, and need not be tried again."""
    unrepeatable: set[object] = field(default_factory=set, compare=False)
    """Those that have been seen to give two maps for one input."""
    trunks: dict[str, tuple[nn.Module, OpenTrial]] = field(default_factory=dict, compare=False)
    """The last trunk that was loaded, with its first head to be opened. Its other heads mostly come next."""
    chance_areas: dict[str, dict[int, Areas]] = field(default_factory=dict, compare=False)
    """Those of deletion and insertion, by the trial's key."""

    def pick_device(self, kind: str) -> torch.device:
        name = kind if self.device == "auto" else self.device
        if name == "cuda" and self.card is not None:
            name = working_card(self.card) or name
        return pick_device(name)

    def threads_for(self, trial: Trial, kind: str) -> AbstractContextManager[None]:
        """A small model's results then depend on neither the machine's cores nor the run's processes."""
        return at_most_threads(1 if kind == "cpu" and is_small(trial) else self.threads or usable_cores())


class Step(Protocol[Outcome]):
    @property
    def method(self) -> Reference | None:
        """The method whose code it runs, if any."""

    def run(self, runtime: Runtime) -> Outcome: ...


@dataclass(frozen=True)
class Describe:
    method: Reference

    def run(self, runtime: Runtime) -> Description:
        if not (self.method.built_in or self.method.maps):
            runtime.progress._method_starts()
        with blamed_on_the_method(BenchmarkError):
            return describe(self.method)


@dataclass(frozen=True, kw_only=True)
class PreparedTrial:
    """A trial whose model is at hand and whose truth is known."""

    trial: Trial
    modality: str
    source: LocatedSource
    weights: str
    device: str
    key: str
    """Covers the trial, the source, the weights and the device."""
    answers: Mapping[int, Answer]
    """For the held-out inputs that are explained, by index."""

    @property
    def indices(self) -> tuple[int, ...]:
        return tuple(self.answers)

    @property
    def export_id(self) -> str:
        return export_id(self.trial, self.source, self.weights, self.indices)

    def load(self, runtime: Runtime) -> OpenTrial:
        trial = self.trial
        trunk = shares_its_model(trial) and digest(
            training_spec(trial), self.source.model_dump_json(), self.weights, self.device
        )
        if trunk and trunk in runtime.trunks:
            whole, sibling = runtime.trunks[trunk]
            return sibling.for_head(trial, own_part(trial, whole), self.answers)
        runtime.trunks.clear()
        data = trial.data.build(self.source, runtime.progress)
        whole = load_whole(trial, data, runtime.store, self.weights, runtime.pick_device(self.device))
        opened = OpenTrial(trial, modality_named(self.modality), data, own_part(trial, whole), self.answers)
        if trunk:
            runtime.trunks[trunk] = whole, opened
        return opened


@dataclass(frozen=True)
class Explain:
    """One method's signed attributions, an array for each input."""

    title: str
    prepared: PreparedTrial
    method: Reference

    def run(self, runtime: Runtime) -> list[Any]:
        explanation = _explain(self.title, self.prepared.load(runtime), self.method, runtime)
        return [each != 0 if batch.boolean else each for batch in explanation.batches for each in batch.attributions]


@dataclass(frozen=True, kw_only=True)
class Score:
    """Explain one trial's inputs with one method, and measure the maps."""

    title: str
    prepared: PreparedTrial
    method: Reference
    description: Description
    headline: str
    metrics: tuple[str, ...]
    """The task's own."""
    maps_file: Path | None = None
    """Where its maps are, if they were supplied."""
    with_pictures: bool = False
    with_example: bool = False
    with_cost: bool = False
    with_maps: bool = False
    with_curves: bool = False
    runs_users_code: bool = False
    """Whether its method, or a metric, truth, modality or other class that it calls, is not built in."""

    @property
    def key(self) -> str:
        prepared, method, info = self.prepared, self.method, self.description.info
        return digest(
            "scores",
            prepared.key,
            [(index, *astuple(answer)) for index, answer in prepared.answers.items()],
            [prepared.modality, *registered_code("modality", prepared.modality)],
            [str(method.file), method.module, method.attribute, *sorted(self.description.files)],
            [info.code, info.version, self.description.settings, info.libraries, info.control],
            [(name, *registered_code("metric", name)) for name in self.metrics],
            [self.headline, self.with_pictures, self.with_example, self.with_cost],
        )

    @property
    def trial(self) -> Trial:
        return self.prepared.trial

    @property
    def source(self) -> LocatedSource:
        return self.prepared.source

    @property
    def stored_weights(self) -> set[str]:
        return {self.prepared.weights} if isinstance(self.prepared.trial.recipe, Recipe) else set()

    def run(self, runtime: Runtime) -> tuple[Scored, bytes | None]:
        """The scores and, if asked for, all that was measured."""
        # A function of the caller's cannot be shared among processes, so it keeps their threads.
        with runtime.threads_for(self.trial, self.prepared.device) if self.method.given is None else nullcontext():
            return self._scored(runtime)

    def _scored(self, runtime: Runtime) -> tuple[Scored, bytes | None]:
        from .example import example_of

        prepared, own = self.prepared, input_metrics(self.metrics)
        opened, indices, cost = prepared.load(runtime), prepared.indices, None
        if self.maps_file:
            maps = read_maps(self.maps_file, prepared.export_id, len(indices))
            explanation = as_explanation(opened, indices, maps, f"{self.maps_file}: map_")
        else:
            explanation = _explain(self.title, opened, self.method, runtime)
        observations = observe_all(opened, explanation)
        if self.with_cost and not self.maps_file:
            cost = measure_cost(_bind(self.method, runtime), opened, indices, explanation)
        if self.with_curves:
            chances = runtime.chance_areas.setdefault(prepared.key, {})
            observations = {at: with_curves(opened, at, seen, chances) for at, seen in observations.items()}
        scores = TrialScores(
            samples=score_inputs(observations, own),
            seconds=explanation.seconds,
            fit_seconds=explanation.fit_seconds,
            model_calls=explanation.model_calls,
            device=device_name(opened.device),
            cost=cost,
            signless=all(seen.details.signed.min() >= 0 for seen in observations.values()),
        )
        signed = observations[indices[0]].details.signed
        pictures = extreme_pictures(opened, scores, observations, own, self.headline) if self.with_pictures else {}
        headline = next((each for each in own if each.name == self.headline), None)
        scored = Scored(
            scores=scores,
            pictures=pictures,
            faults={index: faults_of(opened, index, observations[index], headline) for index in pictures},
            example=example_of(opened, indices[0], signed) if self.with_example else None,
            with_curves=self.with_curves,
            libraries=loaded_libraries(),
        )
        return scored, as_bytes(observations) if self.with_maps else None


@dataclass(frozen=True)
class Check:
    """Try a method on a probe: a trial so small that it takes a second."""

    trial: Trial
    modality: str
    source: LocatedSource
    method: Reference

    def run(self, runtime: Runtime) -> CheckResult:
        data = self.trial.data.build(self.source, Progress())
        return MethodCheck(
            _bind(self.method, runtime), self.trial, modality_named(self.modality), data, runtime.pick_device("auto")
        ).run()


def _explain(title: str, opened: OpenTrial, method: Reference, runtime: Runtime) -> Explanation:
    name = method.row_name()
    known_as = name, method.file, id(method.given)

    def explain(batching: Batching) -> Explanation:
        binding = _bind(method, runtime)
        with runtime.progress.bar(f"Running {title}", len(opened.answers)) as advance:
            return explain_all(binding, opened, list(opened.answers), advance, batching)

    if method.built_in:
        return explain("together")
    if known_as not in runtime.unrepeatable:
        try:
            explanation = explain("alone" if known_as in runtime.unbatched else "unknown")
        except NotRepeatable:
            runtime.unrepeatable.add(known_as)
        else:
            if explanation.one_at_a_time:
                runtime.unbatched.add(known_as)
                runtime.progress.note_once(
                    f"{name} gets one input at a time, since its maps change with the rest of their batch."
                )
            return explanation

    # Otherwise a trial's maps would depend on which trials this process happened to run before it.
    forget(method)
    imported = ", and is imported afresh for each trial" if method.given is None else ""
    runtime.progress.note_once(
        f"{name} is not repeatable: it gave two different maps for one input. It gets one input at a time{imported}. "
        "Draw its random numbers from context.seeds."
    )
    return explain("alone")


def _bind(method: Reference, runtime: Runtime) -> Binding:
    runtime.progress._method_starts()
    with blamed_on_the_method():
        return bind(load(method), method)
