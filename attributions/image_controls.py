"""Maps that look like explanations, but ignore the model, the input or the output, or are merely smooth."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import Context
from attribution_benchmark.protocol import control

if TYPE_CHECKING:
    from torch import Tensor, nn


@control("input", called="an edge detector")
def edges(model: nn.Module, inputs: Tensor, target: Tensor) -> NDArray[Any]:
    """Images: a Sobel edge detector, which never looks at the model."""
    from skimage.filters import sobel

    return np.array([[sobel(channel) for channel in image] for image in inputs.cpu().numpy()])


@control("impostor")
def center(model: nn.Module, inputs: Tensor, target: Tensor, *, sigma: float = 0.25) -> Tensor:
    """Images: a Gaussian blob in the middle, whatever the model and the input."""
    import torch

    side = inputs.shape[-1]
    offsets = (torch.arange(side) - (side - 1) / 2) / side
    blob = torch.exp(-(offsets[:, None] ** 2 + offsets[None, :] ** 2) / (2 * sigma**2))
    return blob.expand(len(inputs), side, side)


@control("impostor")
class MeanGradient:
    """Images: the mean absolute gradient over the background; one map for all inputs."""

    def fit(self, model: nn.Module, context: Context) -> None:
        import torch

        from ._common import quickly

        total = torch.zeros_like(context.background[0])
        for batch in context.background.split(context.batch_size):
            batch = batch.clone().requires_grad_()
            (gradients,) = torch.autograd.grad(quickly(model)(batch).amax(1).sum(), batch)
            total += gradients.abs().sum(0)
        self.mean = total / len(context.background)

    def explain(self, model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
        return self.mean.expand_as(inputs)


@control("impostor", requires="spatial-layer")
def activation(model: nn.Module, inputs: Tensor, target: Tensor, *, context: Context) -> Tensor:
    """Images: the energy of the last block's activations, which ignores the output."""
    import torch

    assert context.layer is not None
    found: list[Tensor] = []
    with torch.no_grad(), context.layer.register_forward_hook(lambda module, given, output: found.append(output)):
        model(inputs)
    energy = context.as_map(found[-1]).square().sum(1, keepdim=True)
    return torch.nn.functional.interpolate(energy, inputs.shape[2:], mode="bilinear")


@control("impostor")
def blurred_gradient(model: nn.Module, inputs: Tensor, target: Tensor, *, sigma: float = 4 / 64) -> NDArray[Any]:
    """Images: the absolute gradient, blurred. It shows what smoothness alone can buy."""
    import torch
    from scipy.ndimage import gaussian_filter

    (gradients,) = torch.autograd.grad(model(inputs.requires_grad_()).gather(1, target[:, None]).sum(), inputs)
    return gaussian_filter(gradients.abs().sum(1).cpu().numpy(), sigma * inputs.shape[-1], axes=(1, 2))
