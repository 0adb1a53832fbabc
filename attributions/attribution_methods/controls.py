"""Maps that calibrate a table: its floor and ceiling, and those that look like explanations and are none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from skimage.filters import sobel
from torch import Tensor, nn

from attribution_benchmark import Context
from attribution_benchmark.protocol import control

from ._common import quickly
from ._removal import logits_with, parts_of


@control("chance", called="chance", version=1)
def random(model: nn.Module, inputs: Tensor, target: Tensor, *, context: Context) -> NDArray[Any]:
    """Uniform noise: what chance looks like."""
    if context.word_ids is None:
        return np.stack([np.random.default_rng(seed).random(inputs.shape[1:]) for seed in context.seeds])
    # One value a word: the engine sums sub-words, which would favour long words.
    maps = np.stack([np.random.default_rng(seed).random(inputs.shape[1]) for seed in context.seeds])
    starts_a_word = []
    for ids in context.word_ids:
        starts_a_word.append([word not in ids[:index] for index, word in enumerate(ids)])
    return maps * starts_a_word


@control("truth", version=1)
def oracle(model: nn.Module, inputs: Tensor, target: Tensor, *, region: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The ground truth itself, which shows the best possible score."""
    return np.stack(region)


@control("twins-truth", requires="opposed-twin", version=1)
def rival(model: nn.Module, inputs: Tensor, target: Tensor, *, region: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Pretrained twins: the other model's ground truth, which shows how far the two agree."""
    return np.stack(region)


@control("input", version=1)
def magnitude(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Tables: each standardised feature's own size, whatever the model."""
    return inputs


@control("input", called="an edge detector", version=1)
def edges(model: nn.Module, inputs: Tensor, target: Tensor) -> NDArray[Any]:
    """Images: a Sobel edge detector, which never looks at the model."""
    return np.array([[sobel(channel) for channel in image] for image in inputs.cpu().numpy()])


@control("impostor", version=1)
def center(model: nn.Module, inputs: Tensor, target: Tensor, *, sigma: float = 0.25) -> Tensor:
    """Images: a Gaussian blob in the middle, whatever the model and the input."""
    side = inputs.shape[-1]
    offsets = (torch.arange(side) - (side - 1) / 2) / side
    blob = torch.exp(-(offsets[:, None] ** 2 + offsets[None, :] ** 2) / (2 * sigma**2))
    return blob.expand(len(inputs), side, side)


@control("impostor", version=1)
class MeanGradient:
    """Images: the mean absolute gradient over the background; one map for all inputs."""

    def fit(self, model: nn.Module, context: Context) -> None:
        total = torch.zeros_like(context.background[0])
        for batch in context.background.split(context.batch_size):
            batch = batch.clone().requires_grad_()
            (gradients,) = torch.autograd.grad(quickly(model)(batch).amax(1).sum(), batch)
            total += gradients.abs().sum(0)
        self.mean = total / len(context.background)

    def explain(self, model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
        return self.mean.expand_as(inputs)


@control("impostor", requires="spatial-layer", version=1)
def activation(model: nn.Module, inputs: Tensor, target: Tensor, *, context: Context) -> Tensor:
    """Images: the energy of the last block's activations, which ignores the output."""
    assert context.layer is not None
    outputs: list[Tensor] = []
    with torch.no_grad(), context.layer.register_forward_hook(lambda module, given, output: outputs.append(output)):
        model(inputs)
    energy = context.as_map(outputs[-1]).square().sum(1, keepdim=True)
    return torch.nn.functional.interpolate(energy, inputs.shape[2:], mode="bilinear")


@control("impostor", version=1)
def blurred_gradient(model: nn.Module, inputs: Tensor, target: Tensor, *, sigma: float = 4 / 64) -> NDArray[Any]:
    """Images: the absolute gradient, blurred. It shows what smoothing alone gains."""
    logits = model(inputs.requires_grad_())
    (gradients,) = torch.autograd.grad(logits.gather(1, target[:, None]).sum(), inputs)
    return gaussian_filter(gradients.abs().sum(1).cpu().numpy(), sigma * inputs.shape[-1], axes=(1, 2))


@control("impostor", version=1)
def quadrants(model: nn.Module, inputs: Tensor, target: Tensor, *, context: Context) -> Tensor:
    """Images: the logit when each quarter is shown alone. It is a map of only four values."""
    parts = parts_of(inputs[:1], context, 2)
    alone = np.eye(4)
    maps = []
    for single, predicted in zip(inputs.split(1), target.tolist(), strict=True):
        logits = logits_with(model, single, context.baseline[:1], parts, alone, context.batch_size)
        maps.append(logits[parts.cpu(), predicted])
    return torch.cat(maps)


@control("input", version=1)
def position(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Text: the earlier a token, the higher its score."""
    return torch.arange(inputs.shape[1], 0, -1).expand(len(inputs), -1)


@control("input", version=1)
def frequency(model: nn.Module, inputs: Tensor, target: Tensor, *, context: Context) -> Tensor:
    """Text: how often each token occurs in the background texts."""
    # A few coordinates are enough to tell embeddings apart.
    seen = context.background.flatten(0, 1)[:, :8]
    return torch.stack([(torch.cdist(tokens[:, :8], seen, p=1) == 0).sum(1) for tokens in inputs])


@control("input", called="a detector of sudden changes", version=1)
def change(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Series: how far each value is from the one before."""
    return inputs.diff(dim=1, prepend=inputs[:, :1])
