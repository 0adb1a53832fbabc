"""Training the network that a user's task file names."""

from typing import Literal

from torch import nn

from attribution_benchmark.models import Cost

from .data import ImageData, ModifiedImages
from .interface import InspectedNetwork
from .models.own import network_named
from .resnet34 import SECONDS_A_PIXEL
from .training import OneCycle


class OwnModel(InspectedNetwork, OneCycle):
    """The model that a task file names."""

    kind: Literal["own"] = "own"
    has_weights: bool
    pretrained: bool

    @property
    def refreshes_statistics(self) -> bool:
        """Always true: many models update their batch-norm averages so slowly that one cycle leaves them far behind."""
        return True

    def cost(self, data: ImageData) -> Cost:
        """Estimate the cost as for ResNet-34."""
        return Cost(SECONDS_A_PIXEL * data.side**2, self.steps * self.batch, 85)

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        weights = data.source.companion("weights").path if self.has_weights else None
        classes = data.classes(labelling)
        network = network_named(self.name, classes, weights, pretrained=self.pretrained)
        return self.wrapped(network, classes)
