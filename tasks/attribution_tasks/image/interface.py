"""How images reach a model, trained here or not, and what a method is told of it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field
from torch import Tensor, nn

from attribution_benchmark import Context
from attribution_benchmark.data import Examples
from attribution_benchmark.models import Model

from ..shared.networks import Adaptation
from .models.encoding import Encoding, device_of
from .models.layouts import Layout, Tokens, as_map, remark_on
from .models.own import Classifier
from .models.patch_attention import with_patches

_TORCHVISION_RESNETS = ("torchvision:resnet", "torchvision:resnext", "torchvision:wide_resnet")


class ImageModel(Model):
    channels_last: ClassVar[bool] = True

    mean: tuple[float, float, float] | None = None
    std: tuple[float, float, float] | None = None
    """The mean and standard deviation that normalise the inputs: ImageNet's, unless set."""

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"layer", "relu-only", "resnet"})

    @property
    def batch_budget(self) -> int:
        return 25

    def encoding(self) -> Encoding:
        return Encoding(self.mean, self.std, self.channels_last)

    def feature_layer(self, model: nn.Module) -> nn.Module | None:
        return model.get_submodule("layer4")[-1]  # type: ignore[index]

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        return self.encoding().normalised(examples.content, device_of(model))

    def logits(self, model: nn.Module, examples: Examples) -> Tensor:
        return model(self.encoding().laid_out(self.inputs(model, examples)))

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        mean, std = self.encoding().normalisation(device_of(model)).clone()
        return Context(
            background=self.inputs(model, background),
            baseline=mean.new_zeros(examples.content.shape),
            layer=self.feature_layer(model),
            native=model,
            mean=mean,
            std=std,
        )


class InspectedNetwork(ImageModel):
    """A network that is not ours, with what was found on inspecting it."""

    channels_last: ClassVar = False  # it may call view()

    name: str
    code: str | None
    layer: str | None
    layout: Layout = None
    patches: tuple[int, int, int] | None = None
    """Of a vision transformer: its blocks, its patches along a side, and the number of its other tokens."""
    tokens: Tokens = Field(Tokens(), exclude=True)
    """Where a transformer's other tokens lie. It has no bearing on the weights, and so is not in their key."""
    relu_only: bool
    one_channel: bool | None = None
    removed: str | None = None
    squash: Literal["sigmoid", "softmax"] | None = None

    @property
    def description(self) -> str:
        return Path(self.name).name if self.code else self.name

    @property
    def provides(self) -> frozenset[str]:
        capabilities = {
            "spatial-layer": self.layer,
            "layer": self.layer and not self.layout,
            "relu-only": self.relu_only,
            "resnet": self.name.startswith(_TORCHVISION_RESNETS),
            "attention": self.patches,
            "self-attention": self.patches,
        }
        return frozenset(name for name, has in capabilities.items() if has)

    @property
    def remarks(self) -> tuple[str, ...]:
        if not self.layer:
            return ()
        return (remark_on(self.layer.removeprefix("network."), self.layout),)

    def wrapped(self, network: nn.Module, classes: int) -> nn.Module:
        return Classifier(network, classes, Adaptation(self.removed, self.squash), one_channel=bool(self.one_channel))

    def feature_layer(self, model: nn.Module) -> nn.Module | None:
        return model.get_submodule(self.layer) if self.layer else None

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        context = super().context(model, examples, background)
        laid_out = partial(as_map, self.layout, self.tokens.after)
        context = replace(context, native=model.get_submodule("network"), as_map=laid_out)
        if not self.patches:
            return context
        blocks, across = self.patches[:2]
        return with_patches(context, model, blocks, across, self.tokens)
