"""Finding by test where a vision transformer keeps the tokens that are not patches, and which token it reads."""

from math import isqrt
from typing import Any

import torch
from torch import Tensor, nn

from .layouts import Tokens

_MOST_EXTRA_TOKENS = 8


@torch.enable_grad()
def tokens_of(model: nn.Module, inputs: Tensor) -> Tokens:
    """Find how many tokens come before and after the patches, and which token the model reads.

    `inputs` are three different images. A class token or a register starts as the same for all of them.
    """
    seen: list[Tensor] = []

    def keep(values: Any) -> None:
        first = values[0] if isinstance(values, tuple) and values else values
        if isinstance(first, Tensor) and first.ndim == 3 and len(inputs) in first.shape[:2] and first.requires_grad:
            seen.append(first)

    def by_token(values: Tensor) -> Tensor:
        return values if len(values) == len(inputs) else values.transpose(0, 1)

    hooks = [module.register_forward_pre_hook(lambda _, given: keep(given)) for module in model.modules()]
    hooks += [module.register_forward_hook(lambda _, given, output: keep(output)) for module in model.modules()]
    logits = model(inputs.clone().requires_grad_())
    for hook in hooks:
        hook.remove()

    patches = None
    for activation in seen:
        patches = _patches_among_others(by_token(activation))
        if patches is not None:
            break
    if patches is None:
        return Tokens()
    first, count, total = patches
    with_all_tokens = [activation for activation in seen if by_token(activation).shape[1] == total]
    last = with_all_tokens[-1]
    (gradient,) = torch.autograd.grad(logits[:, 0].sum(), last, materialize_grads=True)
    pull = by_token(gradient).norm(dim=(0, 2))
    # A mean gives every token the same pull, whatever its kind.
    strongest_patch = pull[first : first + count].max()
    read = (pull > 2 * strongest_patch).nonzero().flatten().tolist()
    return Tokens(first, total - first - count, read[0] if read else None)


def _patches_among_others(tokens: Tensor) -> tuple[int, int, int] | None:
    """Return the first patch's position, the number of patches and the number of tokens.

    Return None unless a few tokens are the same for all images, and the others form a square grid.
    """
    constant = torch.isclose(tokens, tokens[:1], atol=1e-6).all(2).all(0)
    varying = (~constant).nonzero().flatten().tolist()
    count = len(varying)
    total = tokens.shape[1]
    is_grid = count >= 4 and isqrt(count) ** 2 == count and varying[-1] - varying[0] == count - 1
    if is_grid and 0 < total - count <= _MOST_EXTRA_TOKENS:
        return varying[0], count, total
    return None
