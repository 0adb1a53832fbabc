"""The floor and the ceiling of every table, and the control of tabular tasks.

Reports read the controls' roles, so their modules import torch only inside functions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import Context
from attribution_benchmark.protocol import control

if TYPE_CHECKING:
    from torch import Tensor, nn


@control("chance", called="chance")
def random(model: nn.Module, inputs: Tensor, target: Tensor, *, context: Context) -> NDArray[Any]:
    """Uniform noise: what chance looks like."""
    if context.word_ids is None:
        return np.stack([np.random.default_rng(seed).random(inputs.shape[1:]) for seed in context.seeds])
    # One value a word: the engine sums sub-words, which would favour long words.
    maps = np.stack([np.random.default_rng(seed).random(inputs.shape[1]) for seed in context.seeds])
    return maps * [[word not in ids[:at] for at, word in enumerate(ids)] for ids in context.word_ids]


@control("truth")
def oracle(model: nn.Module, inputs: Tensor, target: Tensor, *, region: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The region itself, which the engine tells to this control alone."""
    return np.stack(region)


@control("input")
def magnitude(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Tables: each standardised feature's own size, whatever the model."""
    return inputs
