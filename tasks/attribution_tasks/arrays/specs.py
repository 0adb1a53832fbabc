"""The settings of modified tables and series, and of the models that are trained on them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from attribution_benchmark import Context
from attribution_benchmark.data import Examples, LabelledData, LocatedSource, ModifiedData, Progress
from attribution_benchmark.models import Cost, Recipe, Training

from .sources import Roles

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .data import ModifiedArrays

Form = Literal["table", "series"]


class ArrayData(LabelledData):
    kind: Literal["arrays"] = "arrays"
    revision: Literal[1] = 1
    form: Form
    roles: Roles = Roles()
    classes: tuple[tuple[str, ...], ...] | None = None
    """For each natural class, its values in the label column."""
    train_size: int = 4000

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        from attribution_benchmark.manipulations.arrays import SeriesManipulation, TableManipulation

        from .data import ModifiedArrays, load_pool

        (matrices,) = self.labellings
        pool = load_pool(source, self.roles, self.classes, matrices.classes, self.train_size, progress)
        return ModifiedArrays(
            pool, matrices, TableManipulation if self.form == "table" else SeriesManipulation, self.seed
        )


class ArrayRecipe(Recipe):
    """A perceptron for rows and a convolutional network for series, unless `factory` names a user's own."""

    kind: Literal["array-network"] = "array-network"
    form: Form
    hidden: int = Field(ge=1, le=2048)
    steps: int = 400
    batch: int = 48
    rate: float = 1e-2
    factory: str | None = None
    code: str | None = None

    @property
    def description(self) -> str:
        return Path(self.factory).name if self.factory else "MLP" if self.form == "table" else "1-D CNN"

    @property
    def provides(self) -> frozenset[str]:
        """Whether a factory gives trees shows only once it has been called, and the method then checks."""
        if self.factory:
            return frozenset({"trees"} if self.form == "table" else ())
        return frozenset({"relu-only"})

    @property
    def batch_budget(self) -> int:
        return 200

    def why_not_exported(self, model: nn.Module) -> str | None:
        return "only a pickle could hold a fitted estimator" if hasattr(model, "native") else None

    def cost(self, data: ArrayData) -> Cost:
        return Cost(1e-4, self.steps * self.batch, 0.1)

    def build(self, data: ModifiedArrays, labelling: int) -> nn.Module:
        from .models import Convolutions, own_model, perceptron

        if self.factory:
            return own_model(self.factory, data, labelling)
        return (perceptron if self.form == "table" else Convolutions)(
            data.shape[-1], self.hidden, data.classes(labelling)
        )

    def fit(self, model: nn.Module, data: ModifiedArrays, training: Training) -> None:
        from .models import fit

        if not hasattr(model, "native"):  # an estimator is fitted as it is built
            fit(model, data, training, steps=self.steps, batch=self.batch, rate=self.rate)

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        return next(model.parameters()).new_tensor(examples.content)

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        baseline = self.inputs(model, examples).zero_()  # each column's or channel's mean
        return Context(
            background=self.inputs(model, background), baseline=baseline, native=getattr(model, "native", None)
        )
