"""The step that scores one method on one trial."""

from dataclasses import astuple, dataclass
from pathlib import Path

from ..._base.files import digest
from ..._code.dependencies import loaded_libraries
from ..._code.own import registered_code
from ..._contracts.model import Recipe
from ..._contracts.source import LocatedSource
from ..._contracts.task import Trial
from ..._methods.description import Description
from ..._methods.reference import Reference
from ..._scores.measure import as_bytes, score_inputs
from ..._scores.metric_lookup import input_metrics
from ..._store.entries import Scored
from ..._store.records import TrialScores
from ..certify.prepared_trial import PreparedTrial
from ..devices import device_name
from ..exchange import read_maps
from ..explain.cost import cost_of_run
from ..explain.steps import run_method
from ..step import Runtime
from .curves import with_curves
from .example import example_of
from .gallery import draw_extremes, draw_first
from .observe import as_explanation, observe_all


@dataclass(frozen=True, kw_only=True)
class ScoreTrial:
    """Explain one trial's inputs with one method, and measure the maps."""

    title: str
    prepared: PreparedTrial
    method: Reference
    description: Description
    headline: str
    metrics: tuple[str, ...]
    """The names of the task's own metrics."""
    maps_file: Path | None = None
    """Where its maps are, if they were supplied."""
    with_pictures: bool = False
    is_illustrated: bool = False
    with_example: bool = False
    with_cost: bool = False
    with_maps: bool = False
    with_curves: bool = False
    runs_users_code: bool = False
    """Whether its method, or a metric, truth, modality or other class that it calls, is not built in."""

    @property
    def key(self) -> str:
        prepared = self.prepared
        method = self.method
        info = self.description.info
        return digest(
            "scores",
            prepared.key,
            [(index, *astuple(answer)) for index, answer in prepared.answers.items()],
            [prepared.modality, *registered_code("modality", prepared.modality)],
            [str(method.file), method.module, method.attribute, *sorted(self.description.files)],
            [info.code, info.version, self.description.settings, info.libraries, info.control],
            [(name, *registered_code("metric", name)) for name in self.metrics],
            [self.headline, self.with_pictures, self.is_illustrated, self.with_example, self.with_cost],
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
        """Return the scores and, if asked for, all that was measured."""
        with runtime.threads_for_method(self.method, self.trial, self.prepared.device):
            return self._scored(runtime)

    def _scored(self, runtime: Runtime) -> tuple[Scored, bytes | None]:
        prepared = self.prepared
        metrics = input_metrics(self.metrics)
        opened = prepared.load(runtime)
        indices = prepared.indices
        if self.maps_file:
            maps = read_maps(self.maps_file, prepared.export_id, len(indices))
            explanation = as_explanation(opened, indices, maps, f"{self.maps_file}: map_")
        else:
            explanation = run_method(self.title, opened, self.method, runtime, counts_passes=self.with_cost)
        observations = observe_all(opened, explanation)
        cost = cost_of_run(explanation) if self.with_cost and not self.maps_file else None
        if self.with_curves:
            chances = runtime.chance_areas.setdefault(prepared.key, {})
            observations = {index: with_curves(opened, index, seen, chances) for index, seen in observations.items()}
        scores = TrialScores(
            samples=score_inputs(observations, metrics),
            seconds=explanation.spent.seconds,
            fit_seconds=explanation.fitting.seconds,
            model_calls=explanation.spent.model_calls,
            device=device_name(opened.device),
            cost=cost,
            signless=all(seen.details.signed.min() >= 0 for seen in observations.values()),
        )
        signed = observations[indices[0]].details.signed
        extremes = draw_extremes(opened, scores, observations, self.headline, metrics) if self.with_pictures else {}
        scored = Scored(
            scores=scores,
            extremes=extremes,
            illustrated=draw_first(opened, scores, observations) if self.is_illustrated else None,
            example=example_of(opened, indices[0], signed) if self.with_example else None,
            with_curves=self.with_curves,
            libraries=loaded_libraries(),
        )
        packed = as_bytes(observations) if self.with_maps else None
        return scored, packed
