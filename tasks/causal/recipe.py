"""How a causal model is built and trained."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from attribution_benchmark import Context
from attribution_benchmark._core.data import Examples
from attribution_benchmark._core.illustration import Illustration
from attribution_benchmark._core.recipe import Cost, Recipe, Training

from .data import CausalData

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .table import CausalTable


class Mlp(Recipe):
    channel_axis: ClassVar = None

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

    def build(self, data: CausalTable, label: int) -> nn.Module:
        from .mlp import TwoBranches

        return TwoBranches(data, self.depth, self.width)

    def fit(self, model: Any, data: CausalTable, training: Training) -> None:
        from .mlp import fit

        fit(self, model, data, training)

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        return next(model.parameters()).new_tensor(examples.content).contiguous()

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        baseline = self.inputs(model, examples).zero_()  # each feature's mean
        return Context(background=self.inputs(model, background), baseline=baseline)

    def measure(self, model: Any, data: CausalTable, label: int) -> dict[str, float]:
        from .mlp import robustness

        return robustness(model, data)

    def portrait(self, model: nn.Module, data: CausalTable) -> Illustration | None:
        if not self.portrayed:
            return None
        from .boundary import decision_boundary

        return decision_boundary(model, data)
