"""Our ResNets and vision transformer, with torchvision's parameter names, and how they read an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from torchvision.models import VisionTransformer
from torchvision.models.resnet import BasicBlock

from ...votes.models import Heads

Colour = tuple[float, float, float]
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Encoding:
    mean: Colour | None
    std: Colour | None
    channels_last: bool

    def normalisation(self, device: torch.device) -> Tensor:
        """The mean and the standard deviation, (2, 3, 1, 1)."""
        return _on_device(self.mean or _IMAGENET_MEAN, self.std or _IMAGENET_STD, device)

    def normalised(self, images: Tensor, device: torch.device) -> Tensor:
        mean, std = self.normalisation(device)
        return images.to(device).to(torch.float32, copy=True).div_(255).sub_(mean).div_(std).contiguous()

    def laid_out(self, images: Tensor) -> Tensor:
        """The same values, in the layout in which the model is fastest."""
        return images.contiguous(memory_format=torch.channels_last if self.channels_last else torch.contiguous_format)


@cache
def _on_device(mean: Colour, std: Colour, device: torch.device) -> Tensor:
    return torch.tensor([mean, std], dtype=torch.float32, device=device)[..., None, None]


class Block(BasicBlock):
    """Each ReLU is its own module and nothing is in place, or DeepLift and guided backpropagation go wrong.

    It subclasses torchvision's block because Zennit's canonizer matches on that type.
    """

    def __init__(self, channels_in: int, channels: int, stride: int) -> None:
        shortcut = None
        if stride != 1 or channels_in != channels:
            shortcut = nn.Sequential(nn.Conv2d(channels_in, channels, 1, stride, bias=False), nn.BatchNorm2d(channels))
        super().__init__(channels_in, channels, stride, shortcut)
        self.relu = nn.ReLU()
        self.relu_out = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu_out(residual + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Module):
    accepts_channels_last = True

    def __init__(
        self, classes: int, *, stem: int, kernel: int, pool: bool, stages: Sequence[tuple[int, int, int]]
    ) -> None:
        """Each of the four `stages` is a number of blocks, their channels, and the first one's stride."""
        super().__init__()
        self.conv1 = nn.Conv2d(3, stem, kernel, stride=2, padding=kernel // 2, bias=False)
        self.bn1 = nn.BatchNorm2d(stem)
        self.relu = nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1) if pool else nn.Identity()
        layers, width = [], stem
        for blocks, channels, stride in stages:
            rest = [Block(channels, channels, 1) for _ in range(blocks - 1)]
            layers.append(nn.Sequential(Block(width, channels, stride), *rest))
            width = channels
        self.layer1, self.layer2, self.layer3, self.layer4 = layers
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Linear(width, classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))


def resnet34(classes: int) -> ResNet:
    stages = [(3, 64, 1), (4, 128, 2), (6, 256, 2), (3, 512, 2)]
    return ResNet(classes, stem=64, kernel=7, pool=True, stages=stages)


def small_resnet(classes: int) -> ResNet:
    """Its last map is 8 x 8 at 64 px, where ResNet-34's is a useless 2 x 2."""
    stages = [(1, 32, 2), (1, 32, 2), (1, 32, 1), (1, 32, 1)]
    return ResNet(classes, stem=16, kernel=3, pool=False, stages=stages)


def headed_resnet(heads: int, hidden: int = 32) -> ResNet:
    model = small_resnet(2)
    width = model.fc.in_features
    model.fc = Heads(nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, 2)) for _ in range(heads))  # type: ignore[assignment]
    return model


def small_vit(classes: int, side: int, patch: int, layers: int) -> VisionTransformer:
    return VisionTransformer(side, patch, layers, num_heads=4, hidden_dim=64, mlp_dim=128, num_classes=classes)
