from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import on_the_input


@benchmark.method(
    version=1,
    modalities="image",
    requires="self-attention",
    citation="Bousselham, Boggust, Chaybouti, Strobelt and Kuehne (2025)",
)
def legrad(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Vision transformers: the positive gradient of each block's own prediction by that block's attention.

    A block's prediction is the classifier's on the mean of its tokens. The paper ends by scaling the map from its
    minimum, which is left out here, since zero must mean irrelevant.
    """
    assert context.with_attentions is not None and context.blocks is not None
    states: list[Tensor] = []

    def keep(block: nn.Module, given: Any, output: Any) -> None:
        states.append(output[0] if isinstance(output, tuple) else output)

    def classify_every_block(block: nn.Module, given: Any, output: Any) -> Any:
        means = torch.cat([state.mean(1, keepdim=True).expand_as(state) for state in states])
        return (means, *output[1:]) if isinstance(output, tuple) else means

    with ExitStack() as hooks:
        for block in context.blocks:
            hooks.enter_context(block.register_forward_hook(keep))
        hooks.enter_context(context.blocks[-1].register_forward_hook(classify_every_block))
        logits, layers = context.with_attentions(inputs.requires_grad_())
    by_layer = []
    for block_logits, weights in zip(logits.split(len(inputs)), layers, strict=True):
        (gradients,) = torch.autograd.grad(block_logits.gather(1, target[:, None]).sum(), weights, retain_graph=True)
        by_layer.append(gradients.relu().mean((1, 2)))
    return on_the_input(torch.stack(by_layer).mean(0), inputs, context)
