"""What a method may know beyond the model, the inputs and the target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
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
    tokens: Sequence[Sequence[str]] | None = None
    """Text: each input's tokens, which may be parts of words."""
    token_ids: Tensor | None = None
    word_ids: Sequence[Sequence[int | None]] | None = None
    """Text: the word that each token belongs to, or None for a special token."""
    embed: Callable[[Tensor], Tensor] | None = None
    """Text: from token ids (B, T) to `inputs` (B, T, D)."""
    native: nn.Module | None = None
    """Text: the unwrapped model, such as a `transformers` classifier."""
    attentions: Callable[[Tensor], Tensor] | None = None
    """Differentiable weights (B, layers, heads, queries, T). The class is read from query 0."""
    rationale: Callable[[Tensor], Tensor] | None = None
    """Which tokens a rationale model selects, as booleans (B, T)."""
