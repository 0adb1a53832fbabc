"""Scores of a series' steps that ignore the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attribution_benchmark.protocol import control

if TYPE_CHECKING:
    from torch import Tensor, nn


@control("input", called="a detector of sudden changes")
def change(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Series: how far each value is from the one before."""
    return inputs.diff(dim=1, prepend=inputs[:, :1])
