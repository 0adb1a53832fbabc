from collections.abc import Sequence
from math import ceil, prod

import numpy as np
import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import affordable, require_positive
from ._removal import Array, in_place, logits_with, map_of, removable

_WINDOW = 0.125
_IMAGE_WINDOW = 0.3125


@benchmark.method(version=2, black_box=True, citation="Zeiler and Fergus (2014)")
def occlusion(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    window: float | None = None,
    stride: float = 0.0625,
) -> Tensor:
    """The logit's mean drop under the windows that hide a feature, by replacing it with the baseline.

    `window` and `stride` are fractions of an image's side or of a series' length. Elsewhere a window hides one
    feature. A budget spreads as many windows as it allows evenly, and widens them if they would leave gaps.
    """
    if window is None:
        window = _IMAGE_WINDOW if context.modality.channel_axis == 1 else _WINDOW
    require_positive(window=window, stride=stride)
    sizes = removable(inputs, context).shape[1:]
    widths = context.modality.window(inputs, window)
    if budget is None:
        strides = context.modality.window(inputs, stride)
        along = list(map(_strided, sizes, widths, strides))
    else:
        places = [max(size - width, 0) + 1 for size, width in zip(sizes, widths, strict=True)]
        counts = _shared_out(affordable(budget, fixed=1), places)
        along = list(map(_spread, sizes, widths, counts))
    hidden, parts = _windows(along, inputs.device)
    parts = in_place(parts, context)
    kept = np.concatenate([np.ones((1, hidden.shape[1]), bool), ~hidden])  # the first row is the intact input
    covering = np.maximum(hidden.sum(0), 1)
    maps = []
    for single, predicted in zip(inputs.split(1), target.tolist(), strict=True):
        logits = logits_with(model, single, context.baseline[:1], parts, kept, context.batch_size)[:, predicted].numpy()
        drops = logits[0] - logits[1:]
        mean_drops = drops @ hidden / covering
        maps.append(map_of(mean_drops, parts, inputs).expand_as(single))
    return torch.cat(maps)


def _strided(size: int, width: int, stride: int) -> Array:
    """Return which places each window covers along one axis. The last may stick out, as Captum's does."""
    return _covered(size, width, np.arange(0, max(size - width, 0) + stride, stride))


def _spread(size: int, width: int, count: int) -> Array:
    width = max(width, ceil(size / count))
    return _covered(size, width, np.linspace(0, max(size - width, 0), count).round())


def _covered(size: int, width: int, starts: Array) -> Array:
    offsets = np.arange(size) - starts[:, None]
    return (offsets >= 0) & (offsets < width)


def _shared_out(windows: int, places: Sequence[int]) -> list[int]:
    """Return how many windows lie along each axis: about as many on each, save where an axis has fewer places."""
    counts = [1] * len(places)
    for done, axis in enumerate(np.argsort(places)):
        windows_left = windows // prod(counts)
        axes_left = len(places) - done
        even_share = int(windows_left ** (1 / axes_left) + 1e-9)
        counts[axis] = min(places[axis], even_share)
    return counts


def _windows(along: Sequence[Array], device: torch.device) -> tuple[Array, Tensor]:
    """Return which parts each window hides, and each feature's part. Features always hidden together are one part."""
    hidden = np.ones((1, 1), bool)
    parts = np.zeros(1, int)
    for covered in along:
        distinct, owners = np.unique(covered, axis=1, return_inverse=True)
        hidden = np.kron(hidden, distinct)
        parts = parts[..., None] * distinct.shape[1] + owners.ravel()
    return hidden, torch.from_numpy(parts).to(device)
