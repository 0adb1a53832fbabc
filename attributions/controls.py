"""The floor and the ceiling of every table, and the control of tabular tasks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

import attribution_benchmark as benchmark


def random(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> NDArray[Any]:
    """Uniform noise: what chance looks like."""
    if context.word_ids is None:
        return np.stack([np.random.default_rng(seed).random(inputs.shape[1:]) for seed in context.seeds])
    # One value a word: the engine sums sub-words, which would favour long words.
    maps = np.stack([np.random.default_rng(seed).random(inputs.shape[1]) for seed in context.seeds])
    return maps * [[word not in ids[:at] for at, word in enumerate(ids)] for ids in context.word_ids]


def oracle(model: nn.Module, inputs: Tensor, target: Tensor, *, region: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The region itself, which the engine tells to this control alone."""
    return np.stack(region)


@benchmark.method(modalities="tabular")
def magnitude(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Tables: each standardised feature's own size, whatever the model."""
    return inputs
