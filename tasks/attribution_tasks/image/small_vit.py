"""A vision transformer for 64 px."""

from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal

from torch import nn
from torchvision.models import VisionTransformer

from attribution_benchmark import Context
from attribution_benchmark.data import Examples
from attribution_benchmark.models import Cost

from .data import ImageData, ModifiedImages
from .models.layouts import Tokens, as_map, remark_on
from .models.patch_attention import with_patches
from .training import OneCycle


def small_vit(classes: int, side: int, patch: int, layers: int) -> VisionTransformer:
    return VisionTransformer(side, patch, layers, num_heads=4, hidden_dim=64, mlp_dim=128, num_classes=classes)


class SmallViT(OneCycle):
    channels_last: ClassVar = False

    kind: Literal["small-vit"] = "small-vit"
    across: int = 8
    """The patches along a side."""
    layers: int = 3
    rate: float = 2e-3
    random_head: bool | None = None
    """Whether the head starts at random. torchvision's starts at zero, so two classes' logits stay exact opposites."""

    @property
    def description(self) -> str:
        return "small vision transformer"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"spatial-layer", "attention", "self-attention"})

    @property
    def remarks(self) -> tuple[str, ...]:
        return (remark_on(self._layer, "tokens"),)

    @property
    def batch_budget(self) -> int:
        return 50

    @property
    def _layer(self) -> str:
        """The feature layer's name: the last block's first norm. The patches that leave that block feed nothing."""
        return f"encoder.layers.encoder_layer_{self.layers - 1}.ln_1"

    def cost(self, data: ImageData) -> Cost:
        return Cost(6e-6 * self.layers * self.across**2, self.steps * self.batch, 0.5)

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        model = small_vit(data.classes(labelling), data.side, data.side // self.across, self.layers)
        if self.random_head:
            model.heads.head.reset_parameters()
        return model

    def feature_layer(self, model: nn.Module) -> nn.Module:
        return model.get_submodule(self._layer)

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        context = super().context(model, examples, background)
        context = replace(context, as_map=partial(as_map, "tokens", 0))
        return with_patches(context, model, self.layers, self.across, Tokens(before=1, readout=0))
