"""The recipe of the causal tasks: how their MLP is built, trained and measured."""

from typing import Any, Literal

from pydantic import Field
from torch import Tensor, nn

from attribution_benchmark import Context
from attribution_benchmark.data import Examples, Illustration
from attribution_benchmark.models import Cost, Recipe, Training

from .data import CausalData, CausalTable
from .models import TwoBranches, fit
from .robustness import decision_boundary, robustness


class Mlp(Recipe):
    kind: Literal["mlp"] = "mlp"
    depth: int = Field(ge=1)
    width: int = Field(ge=1)
    resampled: bool = False
    steps: int = 1500
    batch: int = 128
    rate: float = 5e-3
    polar: bool = False
    """Whether its data begin with a layer of sines and cosines."""
    portrayed: bool = False

    @property
    def description(self) -> str:
        return "MLP"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset() if self.polar else frozenset({"relu-only"})

    @property
    def batch_budget(self) -> int:
        return 1000

    def cost(self, data: CausalData) -> Cost:
        return Cost(6e-6, self.steps * self.batch, 0.05)

    def build(self, data: CausalTable, labelling: int) -> nn.Module:
        return TwoBranches(data, self.depth, self.width)

    def fit(self, model: Any, data: CausalTable, training: Training) -> None:
        fit(model, data, training, **self.model_dump(include={"steps", "batch", "rate", "resampled"}))

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        return next(model.parameters()).new_tensor(examples.content).contiguous()

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        baseline = self.inputs(model, examples).zero_()  # each feature's mean
        return Context(background=self.inputs(model, background), baseline=baseline)

    def measure(self, model: Any, data: CausalTable, labelling: int) -> dict[str, float]:
        return robustness(model, data)

    def portrait(self, model: nn.Module, data: CausalTable) -> Illustration | None:
        if not self.portrayed:
            return None
        return decision_boundary(model, data)
