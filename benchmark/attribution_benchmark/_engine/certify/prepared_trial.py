"""A trial that is ready for methods, in a form that can be sent to another process."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..._base.files import digest
from ..._contracts.modality import modality_named
from ..._contracts.source import LocatedSource
from ..._contracts.task import Trial, shares_its_model, training_spec
from ..._contracts.truth import Answer
from ..exchange import export_id
from ..open_trial import OpenTrial
from ..step import Runtime
from ..train.training import load_whole, own_part


@dataclass(frozen=True, kw_only=True)
class PreparedTrial:
    """A trial whose model is at hand and whose truth is known."""

    trial: Trial
    modality: str
    source: LocatedSource
    weights: str
    device: str
    key: str
    """The cache key, which covers the trial, the source, the weights and the device."""
    answers: Mapping[int, Answer]
    """The ground truth of the held-out inputs that are explained, by index."""

    @property
    def indices(self) -> tuple[int, ...]:
        return tuple(self.answers)

    @property
    def export_id(self) -> str:
        return export_id(self.trial, self.source, self.weights, self.indices)

    def load(self, runtime: Runtime) -> OpenTrial:
        trial = self.trial
        backbone_key = None
        if shares_its_model(trial):
            backbone_key = digest(training_spec(trial), self.source.model_dump_json(), self.weights, self.device)
        if backbone_key and backbone_key in runtime.trunks:
            whole, sibling = runtime.trunks[backbone_key]
            return sibling.for_head(trial, own_part(trial, whole), self.answers)
        runtime.trunks.clear()
        data = trial.data.build(self.source, runtime.progress)
        whole = load_whole(trial, data, runtime.store, self.weights, runtime.pick_device(self.device))
        opened = OpenTrial(trial, modality_named(self.modality), data, own_part(trial, whole), self.answers)
        if backbone_key:
            runtime.trunks[backbone_key] = whole, opened
        return opened
