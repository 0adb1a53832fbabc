"""The settings of causal data, the source that stands for their generators, and the model's recipe."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from attribution_benchmark import Context
from attribution_benchmark.data import DataSpec, Examples, Illustration, LocatedSource, ModifiedData, Progress, Source
from attribution_benchmark.models import Cost, Recipe, Training

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .data import CausalTable


class Synthetic(Source):
    """Circles, Impossible Circles and Windmill, generated from their equations."""

    built_in = True
    terms = (
        'These data are generated from the equations of Sreekumar and Boddeti, "Spurious Correlations and Where to '
        "Find Them\". They are under this project's MIT licence. Please cite the paper."
    )

    def bundled_path(self) -> Path:
        return Path(__file__).parent

    def files(self, path: Path) -> dict[str, Path]:
        return {}

    def describe(self, path: Path) -> str:
        return "synthetic causal data"


SYNTHETIC = Synthetic()


class CausalData(DataSpec):
    """The label is A. Held-out inputs are interventional, and do not depend on `beta`."""

    kind: Literal["causal"] = "causal"
    revision: Literal[1] = 1
    generator: Literal["circles", "impossible_circles", "windmill"]
    parameters: dict[str, float] = Field(default_factory=dict)
    beta: float = Field(ge=0, le=1)
    train_size: int = 4000
    noise: int = 0
    """Independent features to append. With any, the inputs are disguised for an attribution task."""
    noncorrelating: Literal["noise", "b"] = Field(default="noise", serialization_alias="decoy")

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        from .data import CausalTable

        return CausalTable(**self.model_dump(exclude={"kind", "revision"}))

    def natural_accuracy(self, labelling: int) -> float:
        return 0.5

    def best_accuracy(self, labelling: int) -> float:
        return 1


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
        from .models import TwoBranches

        return TwoBranches(data, self.depth, self.width)

    def fit(self, model: Any, data: CausalTable, training: Training) -> None:
        from .models import fit

        fit(model, data, training, **self.model_dump(include={"steps", "batch", "rate", "resampled"}))

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        return next(model.parameters()).new_tensor(examples.content).contiguous()

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        baseline = self.inputs(model, examples).zero_()  # each feature's mean
        return Context(background=self.inputs(model, background), baseline=baseline)

    def measure(self, model: Any, data: CausalTable, labelling: int) -> dict[str, float]:
        from .robustness import robustness

        return robustness(model, data)

    def portrait(self, model: nn.Module, data: CausalTable) -> Illustration | None:
        if not self.portrayed:
            return None
        from .robustness import decision_boundary

        return decision_boundary(model, data)
