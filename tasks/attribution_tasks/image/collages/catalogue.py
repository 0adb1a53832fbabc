"""The boards on published image models."""

from collections.abc import Mapping
from typing import Any

from attribution_benchmark.protocol import Task

from ...stock import weights
from ...stock.tasks import FIRST_VERSIONS_NOTE, stock_task
from ...stock.truth import MeasuredParts
from ..models.layouts import Tokens
from .specs import CollageData, StockNetwork

_SIDE = 224
_SHARED: dict[str, Any] = {"code": None, "classes": 1000, "resolution": _SIDE, "notes": (FIRST_VERSIONS_NOTE,)}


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


def _vit(size: str, source: weights.Pinned) -> StockNetwork:
    return StockNetwork(
        name=f"timm:vit_{size}_patch16_224",
        title=f"ViT-{size.title()}",
        weights=f"vit-{size}",
        identity=source.commit,
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
        layer="network.blocks.11.norm1",
        layout="tokens",
        patches=(12, 14, 1),
        tokens=Tokens(before=1, readout=0),
        relu_only=False,
        takes_channels_last=False,
        **_SHARED,
    )


def _task(twins: Mapping[str, StockNetwork], wanted: int, candidates: int, **fields: Any) -> Task:
    data = CollageData(seed=0, side=_SIDE, candidates=candidates, by_category=True)
    truth = MeasuredParts(margin=0.3, opposed=True, wanted=wanted)
    return stock_task("collage", data, twins, truth, modality="image", companions=tuple(twins), **fields)


RESNETS = {"resnet18": _resnet(18, weights.RESNET18), "resnet50": _resnet(50, weights.RESNET50)}
VITS = {"vit-tiny": _vit("tiny", weights.VIT_TINY), "vit-small": _vit("small", weights.VIT_SMALL)}
_BIRDS: dict[str, Any] = {"candidates": 400, "sources": ("cub",), "standard_data": True}

BIRDS = _task(
    RESNETS,
    200,
    name="birds-collage",
    title="Birds, ResNet-18 and ResNet-50",
    description="Five birds in a collage, on ImageNet's ResNet-18 and ResNet-50",
    **_BIRDS,
)
BIRDS_VIT = _task(
    VITS,
    100,
    name="birds-collage-vit",
    title="Birds, ViT-Tiny and ViT-Small",
    description="Five birds in a collage, on ImageNet's ViT-Tiny and ViT-Small",
    **_BIRDS,
)
PHOTOS = _task(
    RESNETS,
    16,
    candidates=100,
    name="photos-collage",
    title="Demo photographs, ResNet-18 and ResNet-50",
    description="Collages of demo photographs, on ImageNet's ResNet-18 and ResNet-50",
    sources=("photos",),
)
