"""The settings of votes data, their truth, and the recipe that trains a modality's network on them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from attribution_benchmark import BenchmarkError, Context
from attribution_benchmark.data import DataSpec, Edit, Examples, LocatedSource, ModifiedData, Progress
from attribution_benchmark.models import Annotation, Cost, Findings, Model, Recipe, Training
from attribution_benchmark.truth import PlantedRegions, TrialModel

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import Tensor, nn

    from .data import MarkPainter, VotesDataset
    from .truth import Logits

Mark = Annotated[tuple[Edit, ...], Field(min_length=2, max_length=2)]
"""The variants that vote +1 and -1."""
_SHARED = "twins share the trunk's attention, so a map of it is the same for both, and its order is 0 by construction"
_CEILING = (
    "A map with no negative values can reach only 77.8 on weighted, if it gives nothing to marks that oppose the class."
)


class MeasuredVotes(PlantedRegions):
    """Each mark's exact Shapley value on each input. An input counts only if both twins keep their rule on it."""

    def examine(self, data: VotesDataset, twins: Sequence[TrialModel]) -> Sequence[Findings]:
        from .truth import examine_twins

        found = examine_twins(_on_arrays(twins[0].recipe, twins[0].whole), data, twins[0].labelling)
        if any(twin.whole is not twins[0].whole or twin.labelling not in found for twin in twins):
            raise BenchmarkError("The twins of a votes task must be the two heads of one rule, on one trunk.")
        return [found[twin.labelling] for twin in twins]

    def annotate(
        self, recipe: Model, module: nn.Module | None, data: VotesDataset, labelling: int, index: int
    ) -> Annotation:
        from .truth import annotation

        return annotation(None if module is None else _on_arrays(recipe, module), data, labelling, index)


def _on_arrays(recipe: Model, module: nn.Module) -> Logits:
    import torch

    return torch.no_grad()(lambda examples: recipe.logits(module, examples).cpu().double().numpy())


class VotesData(DataSpec):
    truth: ClassVar = MeasuredVotes()

    marks: tuple[Mark, ...] = Field(min_length=4, max_length=4)
    candidates: int = Field(ge=1)
    """For each rule, the held-out inputs on which the truth is measured."""

    @abstractmethod
    def painter(self, source: LocatedSource, progress: Progress) -> MarkPainter: ...

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        from .data import VotesDataset

        return VotesDataset(self.painter(source, progress), self.seed, self.candidates)

    def natural_accuracy(self, labelling: int) -> float:
        return 0.5

    def best_accuracy(self, labelling: int) -> float:
        return 1


class Votes(Recipe):
    """One trunk with six heads. A trial's labelling is its head."""

    shared: ClassVar = True

    kind: Literal["votes"] = "votes"
    network: Recipe
    """Builds and feeds the model. Its own training settings are not used."""
    steps: int = Field(ge=10)
    batch: int = Field(default=32, ge=2)
    rate: float = Field(gt=0)

    @property
    def description(self) -> str:
        return self.network.description

    @property
    def provides(self) -> frozenset[str]:
        return self.network.provides

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self.network.remarks, _CEILING)

    @property
    def inapplicable(self) -> Mapping[str, str]:
        return dict.fromkeys(("attention", "attention-rollout"), _SHARED) if "self-attention" in self.provides else {}

    @property
    def batch_budget(self) -> int:
        return self.network.batch_budget

    @property
    def most_explained(self) -> int:
        return self.network.most_explained

    def cost(self, data: VotesData) -> Cost:
        return replace(self.network.cost(data), training_passes=self.steps * self.batch)

    def build(self, data: VotesDataset, labelling: int) -> nn.Module:
        return self.network.build(data, labelling)

    def fit(self, model: nn.Module, data: VotesDataset, training: Training) -> None:
        from .models import fit

        bfloat16 = getattr(self.network, "trains_in_bfloat16", False)
        fit(model, self.logits, data, training, steps=self.steps, batch=self.batch, rate=self.rate, bfloat16=bfloat16)

    def for_labelling(self, trained: nn.Module, labelling: int) -> nn.Module:
        from .models import with_one_head

        return with_one_head(trained, labelling)

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        return self.network.inputs(model, examples)

    def logits(self, model: nn.Module, examples: Examples) -> Tensor:
        return self.network.logits(model, examples)

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        return self.network.context(model, examples, background)

    def features(self, model: nn.Module, maps: NDArray[Any], examples: Examples) -> Sequence[NDArray[Any]]:
        return self.network.features(model, maps, examples)

    def positions(self, model: nn.Module, maps: Sequence[NDArray[Any]], examples: Examples) -> Sequence[NDArray[Any]]:
        return self.network.positions(model, maps, examples)
