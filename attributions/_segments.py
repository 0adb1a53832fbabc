"""The parts of an input that perturbation methods switch on and off."""

import torch
from skimage.segmentation import quickshift
from torch import Tensor

from attribution_benchmark import Context

_LIME_SIDE, _LIME_KERNEL = 224, 4


def segments(single: Tensor, context: Context) -> Tensor:
    """Number the parts from 0, in a tensor that broadcasts to `single`: superpixels, or else positions."""
    if context.mean is None or context.std is None:
        count = single.shape[1]
        return torch.arange(count, device=single.device).reshape(1, count, *[1] * (single.ndim - 2))
    image = (single[0] * context.std + context.mean).clamp(0, 1).permute(1, 2, 0).double().cpu().numpy()
    # LIME's own settings give only 3 to 5 superpixels at 64 px, so they scale with the side.
    scale = len(image) / _LIME_SIDE
    labels = quickshift(image, ratio=0.2, kernel_size=max(_LIME_KERNEL * scale, 1), max_dist=200 * scale, rng=0)
    return torch.from_numpy(labels).unique(return_inverse=True)[1].to(single.device)[None, None]
