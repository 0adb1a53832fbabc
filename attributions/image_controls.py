"""Maps that look like explanations, but ignore the model or the input."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from skimage.filters import sobel
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import quickly


@benchmark.method(modalities="image")
def edges(model: nn.Module, inputs: Tensor, target: Tensor) -> NDArray[Any]:
    """Images: a Sobel edge detector, which never looks at the model."""
    return np.array([[sobel(channel) for channel in image] for image in inputs.cpu().numpy()])


@benchmark.method(modalities="image")
def center(model: nn.Module, inputs: Tensor, target: Tensor, *, sigma: float = 0.25) -> Tensor:
    """Images: a Gaussian blob in the middle, whatever the model and the input."""
    side = inputs.shape[-1]
    offsets = (torch.arange(side) - (side - 1) / 2) / side
    blob = torch.exp(-(offsets[:, None] ** 2 + offsets[None, :] ** 2) / (2 * sigma**2))
    return blob.expand(len(inputs), side, side)


@benchmark.method(modalities="image")
class MeanGradient:
    """Images: the mean absolute gradient over the background; one map for all inputs."""

    def fit(self, model: nn.Module, context: benchmark.Context) -> None:
        total = torch.zeros_like(context.background[0])
        for batch in context.background.split(context.batch_size):
            batch = batch.clone().requires_grad_()
            (gradients,) = torch.autograd.grad(quickly(model)(batch).amax(1).sum(), batch)
            total += gradients.abs().sum(0)
        self.mean = total / len(context.background)

    def explain(self, model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
        return self.mean.expand_as(inputs)
