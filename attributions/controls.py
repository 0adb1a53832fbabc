"""The controls of every modality: the floor and the ceiling of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

import benchmark


def random(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> NDArray[Any]:
    """Uniform noise: what chance looks like."""
    return np.stack([np.random.default_rng(seed).random(inputs.shape[1:]) for seed in context.seeds])


def oracle(
    model: nn.Module, inputs: Tensor, target: Tensor, *, region: Sequence[NDArray[Any]]
) -> NDArray[Any]:
    """The region itself, which the engine tells to this control alone."""
    return np.stack(region)
