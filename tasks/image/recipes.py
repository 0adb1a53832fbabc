"""The two ways to train an image model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from benchmark import Context
from benchmark._core.data import Examples
from benchmark._core.recipe import Recipe, Training

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .modified import ModifiedImages


class ImageRecipe(Recipe):
    channel_axis: ClassVar = 1

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"layer", "relu-only"})

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        from .fitting import normalised

        return normalised(examples.content, model)

    def context(self, model: Any, examples: Examples, background: Examples) -> Context:
        from .fitting import normalisation

        mean, std = normalisation(model)
        return Context(
            background=self.inputs(model, background),
            baseline=mean.new_zeros(examples.content.shape),
            layer=model.layer4[-1],
            mean=mean,
            std=std,
        )


class SmallResNet(ImageRecipe):
    """AdamW for one cycle, on labels and edits drawn afresh at every step."""

    kind: Literal["small-resnet"] = "small-resnet"
    steps: int = 300
    batch: int = 32
    rate: float = 3e-3

    @property
    def description(self) -> str:
        return "small ResNet"

    @property
    def batch_budget(self) -> int:
        return 50

    def build(self, data: ModifiedImages, label: int) -> nn.Module:
        from .resnet import small_resnet

        return small_resnet(data.spec.labellings[label].classes)

    def fit(self, model: nn.Module, data: ModifiedImages, training: Training) -> None:
        from .fitting import fit_one_cycle

        fit_one_cycle(self, model, data, training)


class ResNet34(ImageRecipe):
    """The paper's: Adam on one fixed dataset, with no augmentation, until validation accuracy is high."""

    kind: Literal["resnet34"] = "resnet34"
    epochs: int = 50
    batch: int = 128
    rate: float = 1e-3
    stop_above: float = 0.97

    @property
    def description(self) -> str:
        return "ResNet-34"

    @property
    def batch_budget(self) -> int:
        return 25

    def build(self, data: ModifiedImages, label: int) -> nn.Module:
        from .resnet import resnet34

        return resnet34(data.spec.labellings[label].classes)

    def fit(self, model: nn.Module, data: ModifiedImages, training: Training) -> None:
        from .fitting import fit_until_accurate

        fit_until_accurate(self, model, data, training)
