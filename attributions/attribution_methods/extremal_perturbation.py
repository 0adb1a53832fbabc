"""Extremal perturbations, from the paper. Its library is archived, and freezes the model that it is given."""

import math
from collections.abc import Sequence

import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad, unfold

import attribution_benchmark as benchmark

from ._common import affordable, quickly, require_positive

# The paper's settings. Its lengths are for 224 px.
_STEPS = 800
_CELLS = 32
_RATE = 0.01
_MOMENTUM = 0.9
_AREA_WEIGHT = 300
_AREA_GROWTH = 1.0035
_MASK_SIGMA = 21 / 224
_COLDNESS = 20
_DITHER = 0.3
_SHARES = 16
_MOST_BLUR = 20 / 224
_LEVELS = 8


@benchmark.method(version=1, modalities="image", citation="Fong, Patrick and Vedaldi (2019)")
def extremal_perturbation(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    areas: Sequence[float] = (0.05, 0.1, 0.2),
    steps: int = 100,
    cells: int = 16,
    rate: float | None = None,
) -> Tensor:
    """Images: for each area, the smooth mask that best keeps the logit while the rest is blurred.

    The map is their mean. The paper takes 800 steps on 32 x 32 cells. With fewer of either, the step's size is
    scaled to match, unless `rate` gives it. Below about 50 steps the scaled one overshoots.
    """
    require_positive(steps=steps, cells=cells, areas=min(areas, default=0))
    steps = steps if budget is None else affordable(budget, len(areas) * context.gradient_passes)
    if rate is None:
        rate = _RATE * _STEPS / steps * (cells / _CELLS) ** 2
    pyramids = _pyramids(inputs)
    owners = torch.arange(len(inputs), device=inputs.device).repeat_interleave(len(areas))
    wanted = torch.tensor(areas, dtype=inputs.dtype).repeat(len(inputs))
    masks = []
    for rows, shares in zip(owners.split(context.batch_size), wanted.split(context.batch_size), strict=True):
        masks.append(_optimised(model, pyramids[rows], target[rows], shares, steps, cells, rate))
    return torch.cat(masks).unflatten(0, (len(inputs), -1)).mean(1)


def _optimised(
    model: nn.Module, pyramids: Tensor, target: Tensor, areas: Tensor, steps: int, cells: int, rate: float
) -> Tensor:
    """Optimise a mask for each image and area.

    The mask is kept on the host, since the gradients of its padding and enlarging are not repeatable on CUDA.
    """
    parameters = torch.ones(len(pyramids), 1, cells, cells, dtype=pyramids.dtype, requires_grad=True)
    optimiser = torch.optim.SGD([parameters], rate, momentum=_MOMENTUM, dampening=_MOMENTUM)
    # Sorting measures the area. Each cell counts as a spread of values, or the first near-tie would place the mask.
    dither = torch.linspace(-_DITHER, _DITHER, _SHARES)
    count = cells**2 * _SHARES
    sorted_ideal = (torch.arange(count) >= (1 - areas[:, None]) * count).to(areas)
    for step in range(steps):
        coarse = _smooth_maximum(parameters)
        masks = interpolate(coarse, pyramids.shape[3:], mode="bilinear")
        logits = quickly(model)(_perturbed(pyramids, masks.to(pyramids)))
        kept = logits.gather(1, target[:, None]).sum().cpu()
        sorted_values = (coarse[..., None] + dither).flatten(1).sort(stable=True).values
        misfit = (sorted_values - sorted_ideal).square().mean(1).sum()
        loss = _AREA_WEIGHT * _AREA_GROWTH ** (step * _STEPS / steps) * misfit - kept
        (parameters.grad,) = torch.autograd.grad(loss, parameters)
        optimiser.step()
        parameters.data.clamp_(0, 1)
    return masks.detach()


def _smooth_maximum(parameters: Tensor) -> Tensor:
    """Smooth a mask: each cell spreads its value by a flat-topped kernel, and each place takes their soft maximum."""
    sigma = _MASK_SIGMA * parameters.shape[-1]
    radius = 1 + math.ceil(sigma)
    offsets = torch.arange(-radius, radius + 1, device=parameters.device, dtype=parameters.dtype)
    distances = torch.hypot(offsets[:, None], offsets)
    kernel = torch.exp(-2 * (distances / sigma - 0.5).relu() ** 2)
    padded = pad(parameters, [radius] * 4, mode="reflect")  # so that the border is favoured no more than the middle
    reaching = unfold(padded, len(offsets)) * kernel.reshape(-1, 1)
    return (reaching * (_COLDNESS * reaching).softmax(1)).sum(1).view_as(parameters)


def _pyramids(inputs: Tensor) -> Tensor:
    """Return blur pyramids, (B, levels, C, H, W), from the most blurred level to the image itself."""
    on_the_host = inputs.cpu().numpy()
    levels = []
    for level in range(_LEVELS - 1, 0, -1):
        sigma = _MOST_BLUR * inputs.shape[-1] * level / (_LEVELS - 1)
        blurred = gaussian_filter(on_the_host, sigma, mode="mirror", radius=math.ceil(3 * sigma), axes=(2, 3))
        levels.append(torch.from_numpy(blurred).to(inputs))
    return torch.stack([*levels, inputs], dim=1)


def _perturbed(pyramids: Tensor, masks: Tensor) -> Tensor:
    """Interpolate each pixel between the two levels that its mask's value lies between."""
    height = masks * (_LEVELS - 1)
    below = height.detach().long().clamp(max=_LEVELS - 2)

    def pixels_at(level: Tensor) -> Tensor:
        return pyramids.gather(1, level[:, None].expand_as(pyramids[:, :1]))[:, 0]

    lower = pixels_at(below)
    upper = pixels_at(below + 1)
    return torch.addcmul(lower, height - below, upper - lower)
