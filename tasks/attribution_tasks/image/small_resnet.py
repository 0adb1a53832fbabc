"""A ResNet for 64 px, which a CPU trains in seconds."""

from typing import Literal

from torch import nn

from attribution_benchmark.models import Cost

from ..votes.models import Heads
from .data import ImageData, ModifiedImages
from .models.resnet import ResNet
from .training import OneCycle


def small_resnet(classes: int) -> ResNet:
    """Build the small ResNet. Its last feature map is 8 x 8 at 64 px, where ResNet-34's is a useless 2 x 2."""
    stages = [(1, 32, 2), (1, 32, 2), (1, 32, 1), (1, 32, 1)]
    return ResNet(classes, stem=16, kernel=3, pool=False, stages=stages)


def headed_resnet(heads: int, hidden: int = 32) -> ResNet:
    model = small_resnet(2)
    width = model.fc.in_features
    mlps = [nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, 2)) for _ in range(heads)]
    model.fc = Heads(mlps)  # type: ignore[assignment]
    return model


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

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        return small_resnet(data.classes(labelling))


class HeadedResNet(SmallResNet):
    """For votes: the small ResNet, with a hidden layer in each of its heads."""

    kind: Literal["small-resnet-heads"] = "small-resnet-heads"  # type: ignore[assignment]

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        return headed_resnet(data.classes(labelling) // 2)
