import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark


@benchmark.method(modalities="text", requires="attention", citation="Bahdanau, Cho and Bengio (2015)")
def attention(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Text: the last layer's attention from the position that is classified, averaged over heads."""
    assert context.attentions is not None
    return context.attentions(inputs)[:, -1, :, 0].mean(1)


@benchmark.method(modalities="text", requires="self-attention", citation="Abnar and Zuidema (2020)")
def attention_rollout(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Text: a transformer's attention multiplied through its layers, with the residual paths."""
    assert context.attentions is not None
    flow = identity = torch.eye(inputs.shape[1], device=inputs.device)
    for layer in context.attentions(inputs).mean(2).unbind(1):
        flow = (layer + identity) / 2 @ flow
    return flow[:, 0]
