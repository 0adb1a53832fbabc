"""Weights at a quarter of their size, for the reference models that a package ships.

The rounded model is the one that is certified and explained, so nothing is approximate about its scores.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

_SCALE = ":scale"
_LARGEST = 127


def compacted(trained: Mapping[str, Tensor], built: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Matrices get 8 bits, and a scale for each row. Those that are as they were `built`, being frozen, are emptied."""
    stored = {}
    for name, value in trained.items():
        if value.ndim < 2 or not value.is_floating_point():
            stored[name] = value
        elif torch.equal(value, built[name]):
            stored[name] = value.new_empty(0)
        else:
            scale = value.abs().amax(tuple(range(1, value.ndim)), keepdim=True).clamp(min=1e-12) / _LARGEST
            stored[name], stored[name + _SCALE] = (value / scale).round().to(torch.int8), scale
    return stored


def expanded(stored: Mapping[str, Tensor], built: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights that were never compacted pass as they are."""
    state = {}
    for name, value in stored.items():
        if name + _SCALE in stored:
            state[name] = value.float() * stored[name + _SCALE]
        elif not name.endswith(_SCALE):
            state[name] = value if value.numel() else built.get(name, value)
    return state
