"""Finding by test where a vision transformer keeps the tokens that are not patches, and which token it reads."""

from math import isqrt
from typing import Any

import torch
from torch import Tensor, nn

from .layouts import Tokens

_MOST_EXTRA_TOKENS = 8


@torch.enable_grad()
def tokens_of(model: nn.Module, inputs: Tensor) -> Tokens:
    """`inputs` are three different images. A class token or a register starts as the same for all of them."""
    seen: list[Tensor] = []

    def keep(values: Any) -> None:
        first = values[0] if isinstance(values, tuple) and values else values
        if isinstance(first, Tensor) and first.ndim == 3 and len(inputs) in first.shape[:2] and first.requires_grad:
            seen.append(first)

    def by_token(values: Tensor) -> Tensor:
        return values if len(values) == len(inputs) else values.transpose(0, 1)

    hooks = [each.register_forward_pre_hook(lambda module, given: keep(given)) for each in model.modules()]
    hooks += [each.register_forward_hook(lambda module, given, output: keep(output)) for each in model.modules()]
    logits = model(inputs.clone().requires_grad_())
    for hook in hooks:
        hook.remove()

    patches = next(filter(None, (_patches_among_others(by_token(each)) for each in seen)), None)
    if patches is None:
        return Tokens()
    first, count, total = patches
    *_, last = (each for each in seen if by_token(each).shape[1] == total)
    (gradient,) = torch.autograd.grad(logits[:, 0].sum(), last, materialize_grads=True)
    pull = by_token(gradient).norm(dim=(0, 2))
    # A mean gives every token the same pull, whatever its kind.
    read = (pull > 2 * pull[first : first + count].max()).nonzero().flatten().tolist()
    return Tokens(first, total - first - count, read[0] if read else None)


def _patches_among_others(tokens: Tensor) -> tuple[int, int, int] | None:
    """The first patch's place, the number of patches and the number of tokens, if some tokens are the same for all."""
    varying = (~torch.isclose(tokens, tokens[:1], atol=1e-6).all(2).all(0)).nonzero().flatten().tolist()
    count, total = len(varying), tokens.shape[1]
    is_grid = count >= 4 and isqrt(count) ** 2 == count and varying[-1] - varying[0] == count - 1
    return (varying[0], count, total) if is_grid and 0 < total - count <= _MOST_EXTRA_TOKENS else None
