from torch import Tensor, nn
from zennit.attribution import Gradient
from zennit.composites import EpsilonPlusFlat
from zennit.torchvision import ResNetCanonizer

import attribution_benchmark as benchmark


@benchmark.method(version=1, modalities="image", requires="resnet", citation="Bach et al. (2015)")
def lrp(model: nn.Module, inputs: Tensor, target: Tensor, *, epsilon: float = 1e-6) -> Tensor:
    """ResNets: Zennit's layer-wise relevance propagation, with its composite EpsilonPlusFlat.

    On any other residual block, Zennit would silently pass the relevance down both paths in full.
    """

    def explained_logit(logits: Tensor) -> Tensor:
        return logits.detach() * nn.functional.one_hot(target, logits.shape[1])

    with Gradient(model, EpsilonPlusFlat(epsilon, canonizers=[ResNetCanonizer()])) as attributor:
        return attributor(inputs, explained_logit)[1]
