"""The ResNet architecture, with torchvision's parameter names."""

from collections.abc import Sequence

from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock


class Block(BasicBlock):
    """A residual block in which each ReLU is its own module and nothing is in place.

    Otherwise DeepLift and guided backpropagation go wrong.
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
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.relu_out(residual + shortcut)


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
        layers = []
        width = stem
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
