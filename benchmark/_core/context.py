"""What a method may know beyond the model, the inputs and the target."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    """Given to a method that has a parameter named `context`. It holds no region and no label."""

    background: Tensor
    """Modified validation inputs, the same throughout a trial."""
    baseline: Tensor
    """The "absent" input, shaped like `inputs`."""
    seeds: tuple[int, ...] = ()
    """One for each input. Using them keeps an input's map independent of its batch."""
    batch_size: int = 1
    """The most inputs to pass to the model at once."""
    train: Iterable[Tensor] = ()
    """Batches of modified training inputs. It can be iterated more than once."""
    layer: nn.Module | None = None
    """Images: the last residual block of the method's copy of the model."""
    mean: Tensor | None = None
    """Images: `inputs * std + mean` is RGB in 0-1. Shaped (3, 1, 1)."""
    std: Tensor | None = None
