"""The attention weights of any vision transformer, taken as it runs.

torchvision and timm use fused operations that keep no weights. While `_Recorder` is on, and only in its thread,
these run as the matrix products that they stand for. No class is changed.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from attribution_benchmark import Context

from ...shared.networks import blocks_of
from .layouts import Tokens

_SOFTMAXES = (functional.softmax, torch.softmax, Tensor.softmax)
_MULTI_HEAD = inspect.signature(functional.multi_head_attention_forward)
_UNUSUAL = ("bias_k", "key_padding_mask", "attn_mask", "q_proj_weight", "static_k", "static_v")


def with_patches(context: Context, model: nn.Module, layers: int, across: int, tokens: Tokens) -> Context:
    return replace(
        context,
        attentions=partial(attentions, model),
        with_attentions=partial(with_attentions, model),
        readout=tokens.readout,
        blocks=blocks_of(model, layers),
        grid=(across, across),
        prefix_tokens=tokens.before,
    )


def with_attentions(model: nn.Module, inputs: Tensor) -> tuple[Tensor, list[Tensor]]:
    with _Recorder() as recorder:
        return model(inputs), recorder.weights


def attentions(model: nn.Module, inputs: Tensor) -> Tensor:
    return torch.stack(with_attentions(model, inputs)[1], dim=1)


class _Recorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.weights: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is functional.scaled_dot_product_attention:
            return self._attend(*args, **kwargs)
        if func is functional.multi_head_attention_forward:
            given = _MULTI_HEAD.bind(*args, **kwargs).arguments
            has_usual_options = all(given.get(name) is None for name in _UNUSUAL)
            if given["query"].ndim == 3 and not given["add_zero_attn"] and has_usual_options:
                return self._attend_by_heads(given)
        result = func(*args, **kwargs)
        if func in _SOFTMAXES and result.ndim == 4:
            self.weights.append(result)
        return result

    def _attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        *,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Tensor:
        if enable_gqa:
            heads = query.shape[-3]
            key = key.repeat_interleave(heads // key.shape[-3], -3)
            value = value.repeat_interleave(heads // value.shape[-3], -3)
        scores = query @ key.mT * (scale or query.shape[-1] ** -0.5)
        if is_causal:
            attn_mask = scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril()
        if attn_mask is not None:
            if attn_mask.is_floating_point():
                scores = scores + attn_mask
            else:
                scores = scores.masked_fill(~attn_mask, -torch.inf)
        self.weights.append(scores.softmax(-1))
        return self.weights[-1] @ value

    def _attend_by_heads(self, given: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
        """Compute `nn.MultiheadAttention`, whose tensors are (T, B, D) here."""
        biases = [None] * 3 if given["in_proj_bias"] is None else given["in_proj_bias"].chunk(3)
        projections = given["in_proj_weight"].chunk(3)
        by_head = []  # each is (B, heads, T, D / heads)
        for name, weight, bias in zip(("query", "key", "value"), projections, biases, strict=True):
            projected = functional.linear(given[name], weight, bias)
            by_head.append(projected.unflatten(2, (given["num_heads"], -1)).permute(1, 2, 0, 3))
        query, key, value = by_head
        mixed = self._attend(query, key, value).permute(2, 0, 1, 3).flatten(2)
        weights = self.weights[-1].mean(1) if given.get("average_attn_weights", True) else self.weights[-1]
        return functional.linear(mixed, given["out_proj_weight"], given["out_proj_bias"]), weights
