"""Wrapping Zennit: layer-wise relevance propagation, with other rules than the built-in `lrp`."""

import torch
from zennit.attribution import Gradient
from zennit.composites import EpsilonAlpha2Beta1
from zennit.torchvision import ResNetCanonizer

import attribution_benchmark as benchmark


@benchmark.method("lrp-alpha-beta", modalities="image", requires="resnet", citation="Bach et al. (2015)")
def explain(model, inputs, target):
    def start_from(logits):
        return torch.nn.functional.one_hot(target, logits.shape[1]).to(logits)

    # The context manager removes Zennit's hooks and restores the merged batch norms.
    with Gradient(model, EpsilonAlpha2Beta1(canonizers=[ResNetCanonizer()])) as attributor:
        _, relevance = attributor(inputs, start_from)
    return relevance
