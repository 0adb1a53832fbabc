"""The boards on published image models."""

from collections.abc import Mapping
from typing import Any

from attribution_benchmark.protocol import Task

from ...stock import weights
from ...stock.tasks import ABOUT_THESE_MODELS, stock_task
from ...stock.truth import FEWEST_INPUTS, MeasuredParts
from ..models.layouts import Tokens
from .specs import CollageData, StockNetwork

_SIDE = 224
_SHARED: dict[str, Any] = {"code": None, "classes": 1000, "resolution": _SIDE, "notes": (ABOUT_THESE_MODELS,)}


def _resnet(depth: int, source: weights.Pinned) -> StockNetwork:
    """Return a pretrained ResNet: timm's weights, in torchvision's class.

    That class has the same logits, and is the one on which LRP is right.
    """
    return StockNetwork(
        name=f"torchvision:resnet{depth}",
        title=f"ResNet-{depth}",
        weights=f"resnet{depth}",
        identity=source.commit,
        layer="network.layer4",
        relu_only=True,
        takes_channels_last=True,
        **_SHARED,
    )


_VIT: dict[str, Any] = {
    "mean": (0.5, 0.5, 0.5),
    "std": (0.5, 0.5, 0.5),
    "layout": "tokens",
    "patches": (12, 14, 1),
    "tokens": Tokens(before=1, readout=0),
    "relu_only": False,
    "takes_channels_last": False,
    **_SHARED,
}
RESNETS = {"resnet18": _resnet(18, weights.RESNET18), "resnet50": _resnet(50, weights.RESNET50)}
VITS = {
    "vit-small": StockNetwork(
        name="timm:vit_small_patch16_224",
        title="ViT-S/16",
        weights="vit-small",
        identity=weights.VIT_SMALL.commit,
        layer="network.blocks.11.norm1",
        **_VIT,
    ),
    "vit-base": StockNetwork(
        name=f"transformers:{weights.VIT_BASE.name}",
        title="ViT-B/16",
        weights="vit-base",
        identity=weights.VIT_BASE.commit,
        layer="network.vit.layers.11.layernorm_before",
        **_VIT,
    ),
}
IMAGENET_BIRDS = (*range(7, 25), *range(80, 101), *range(127, 147))
"""Only these classes are explained on birds. A model may take a collage for something else, such as a web site."""


def _task(twins: Mapping[str, StockNetwork], truth: MeasuredParts, candidates: int, **fields: Any) -> Task:
    data = CollageData(seed=0, side=_SIDE, pieces=12, candidates=candidates, by_category=True)
    return stock_task(
        "collage", data, twins, truth, modality="image", presets="pretrained-image", companions=tuple(twins), **fields
    )


_ON_BIRDS: dict[str, Any] = {
    "truth": MeasuredParts(opposed=False, twins=True, classes=IMAGENET_BIRDS, wanted=120),
    "candidates": 150,
    "sources": ("cub",),
    "standard_data": True,
}
_ON_DEMO_PHOTOS: dict[str, Any] = {
    "truth": MeasuredParts(opposed=False, twins=True, wanted=FEWEST_INPUTS),
    "candidates": 16,
    "sources": ("photos",),
}

BIRDS = _task(
    RESNETS,
    name="birds-collage",
    version=2,
    title="Birds, ResNet-18 and ResNet-50",
    description="Twelve birds in a collage, on ImageNet's ResNet-18 and ResNet-50",
    **_ON_BIRDS,
)
BIRDS_VIT = _task(
    VITS,
    name="birds-collage-vit",
    version=2,
    title="Birds, ViT-S/16 and ViT-B/16",
    description="Twelve birds in a collage, on ImageNet's ViT-S/16 and ViT-B/16",
    **_ON_BIRDS,
)
PHOTOS = _task(
    RESNETS,
    name="photos-collage",
    version=2,
    title="Demo photographs, ResNet-18 and ResNet-50",
    description="Collages of demo photographs, on ImageNet's ResNet-18 and ResNet-50",
    **_ON_DEMO_PHOTOS,
)
PHOTOS_VIT = _task(
    VITS,
    name="photos-collage-vit",
    title="Demo photographs, ViT-S/16 and ViT-B/16",
    description="Collages of demo photographs, on ImageNet's ViT-S/16 and ViT-B/16",
    **_ON_DEMO_PHOTOS,
)
