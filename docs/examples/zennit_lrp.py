"""Wrapping Zennit: layer-wise relevance propagation. Needs `pip install zennit`."""

import torch
from zennit.attribution import Gradient
from zennit.composites import EpsilonPlusFlat
from zennit.torchvision import ResNetCanonizer

import attribution_benchmark as benchmark


@benchmark.method("lrp", modalities="image", citation="Bach et al. (2015)")
def explain(model, inputs, target):
    def start_from(logits):
        return torch.nn.functional.one_hot(target, logits.shape[1]).to(logits)

    # The context manager removes Zennit's hooks and restores the merged batch norms.
    with Gradient(model, EpsilonPlusFlat(canonizers=[ResNetCanonizer()])) as attributor:
        _, relevance = attributor(inputs, start_from)
    return relevance
