"""Methods that read attention weights."""

import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import on_the_input, read_out


@benchmark.method(version=1, requires="attention", citation="Bahdanau, Cho and Bengio (2015)")
def attention(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """The last layer's attention from the position that is classified, averaged over heads."""
    assert context.attentions is not None
    last_layer = context.attentions(inputs)[:, -1].mean(1)
    return on_the_input(read_out(last_layer, context), inputs, context)


@benchmark.method(version=1, requires="self-attention", citation="Abnar and Zuidema (2020)")
def attention_rollout(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Transformers: attention multiplied through the layers, with the residual paths."""
    assert context.attentions is not None
    layers = context.attentions(inputs).mean(2)
    flow = identity = torch.eye(layers.shape[-1], device=inputs.device)
    for layer in layers.unbind(1):
        flow = (layer + identity) / 2 @ flow
    return on_the_input(read_out(flow, context), inputs, context)


@benchmark.method(version=1, requires="self-attention", citation="Chefer, Gur and Wolf (2021)")
def attention_gradient(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Transformers: a rollout of the positive part of attention times its gradient.

    The rollout starts from the identity, which is taken off again: it says only that a token is itself.
    """
    assert context.with_attentions is not None
    logits, layers = context.with_attentions(inputs.requires_grad_())
    gradients = torch.autograd.grad(logits.gather(1, target[:, None]).sum(), layers)
    added = torch.zeros_like(layers[0][:, 0])
    for weights, gradient in zip(layers, gradients, strict=True):
        relevant = (weights * gradient).relu().mean(1)
        added = added + relevant + relevant @ added
    return on_the_input(read_out(added, context), inputs, context)
