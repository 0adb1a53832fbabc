"""The ways to build and train an image model."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from attribution_benchmark import Context
from attribution_benchmark._core.data import Examples
from attribution_benchmark._core.recipe import Cost, Recipe, Training

from .data import ImageData

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .modified import ModifiedImages

_RESNET34_SECONDS_A_PIXEL = 4e-6


class ImageRecipe(Recipe):
    channel_axis: ClassVar = 1
    channels_last: ClassVar[bool] = True

    mean: tuple[float, float, float] | None = None
    std: tuple[float, float, float] | None = None
    """ImageNet's, unless set."""

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"layer", "relu-only"})

    @property
    def batch_budget(self) -> int:
        return 25

    def feature_layer(self, model: nn.Module) -> nn.Module | None:
        return model.get_submodule("layer4")[-1]  # type: ignore[index]

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        from .fitting import device_of, normalised

        return normalised(self, examples.content, device_of(model))

    def logits(self, model: nn.Module, examples: Examples) -> Tensor:
        from .fitting import laid_out

        return model(laid_out(self, self.inputs(model, examples)))

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        from .fitting import device_of, normalisation

        mean, std = normalisation(self, device_of(model)).clone()
        return Context(
            background=self.inputs(model, background),
            baseline=mean.new_zeros(examples.content.shape),
            layer=self.feature_layer(model),
            mean=mean,
            std=std,
        )


class OneCycle(ImageRecipe):
    """AdamW for one cycle, on labels and edits drawn afresh at every step."""

    steps: int = 300
    batch: int = 32
    rate: float = 3e-3

    def fit(self, model: nn.Module, data: ModifiedImages, training: Training) -> None:
        from .fitting import fit_one_cycle

        fit_one_cycle(self, model, data, training)


class SmallResNet(OneCycle):
    kind: Literal["small-resnet"] = "small-resnet"

    @property
    def description(self) -> str:
        return "small ResNet"

    @property
    def batch_budget(self) -> int:
        return 50

    def cost(self, data: ImageData) -> Cost:
        return Cost(2.4e-7 * data.side**2, self.steps * self.batch, 0.3)

    def build(self, data: ModifiedImages, label: int) -> nn.Module:
        from .resnet import small_resnet

        return small_resnet(data.spec.labellings[label].classes)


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

    def cost(self, data: ImageData) -> Cost:
        """A guess of ten epochs: stopping decides."""
        return Cost(_RESNET34_SECONDS_A_PIXEL * data.side**2, 2000 * min(self.epochs, 10), 85)

    def build(self, data: ModifiedImages, label: int) -> nn.Module:
        from .resnet import resnet34

        return resnet34(data.spec.labellings[label].classes)

    def fit(self, model: nn.Module, data: ModifiedImages, training: Training) -> None:
        from .fitting import fit_until_accurate

        fit_until_accurate(self, model, data, training)


class OwnModel(OneCycle):
    """The model that a task file names, with what was found on inspecting it."""

    channels_last: ClassVar = False  # a user's model may call view()

    kind: Literal["own"] = "own"
    name: str
    code: str | None
    has_weights: bool
    pretrained: bool
    layer: str | None
    relu_only: bool

    @property
    def description(self) -> str:
        return Path(self.name).name if self.code else self.name

    @property
    def provides(self) -> frozenset[str]:
        return frozenset(name for name, has in {"layer": self.layer, "relu-only": self.relu_only}.items() if has)

    def cost(self, data: ImageData) -> Cost:
        """As for ResNet-34."""
        return Cost(_RESNET34_SECONDS_A_PIXEL * data.side**2, self.steps * self.batch, 85)

    def feature_layer(self, model: nn.Module) -> nn.Module | None:
        return model.get_submodule(self.layer) if self.layer else None

    def build(self, data: ModifiedImages, label: int) -> nn.Module:
        from .own_model import build

        weights = data.source.companion("weights").path if self.has_weights else None
        return build(self.name, data.spec.labellings[label].classes, weights, pretrained=self.pretrained)
