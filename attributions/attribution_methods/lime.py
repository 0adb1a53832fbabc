import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import logits_with, one_at_a_time, require_positive


@benchmark.method(version=1, citation="Ribeiro, Singh and Guestrin (2016)")
def lime(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    samples: int = 200,
    kernel_width: float = 0.25,
    ridge: float = 1.0,
) -> Tensor:
    """A local linear model of the class's probability, as superpixels or words are switched off.

    These are the values of Captum's Lime with a ridge regression. Captum builds and weighs its samples one by one;
    this builds the same ones in batches.
    """
    require_positive(samples=samples, kernel_width=kernel_width)
    off, maps = context.modality.switched_off(context), []
    for single, predicted in one_at_a_time(inputs, target, context):
        parts = context.modality.parts(single, context)
        kept = torch.full((samples, int(parts.max()) + 1), 0.5).bernoulli()
        probabilities = logits_with(model, single, off, parts, kept, context.batch_size).softmax(1)[:, predicted]
        cosine_distance = 1 - kept.mean(1).sqrt()
        weights = torch.exp(-0.5 * (cosine_distance / kernel_width) ** 2)
        maps.append(_ridge(kept.double(), probabilities.double(), weights.double(), ridge).to(inputs)[parts])
    return torch.cat(maps)


def _ridge(features: Tensor, values: Tensor, weights: Tensor, penalty: float) -> Tensor:
    """The slopes of a weighted regression, whose intercept is not penalised."""
    features, values = (each - weights @ each / weights.sum() for each in (features, values))
    weighted = features.T * weights
    normal = weighted @ features + penalty * torch.eye(len(weighted))
    solve = torch.linalg.solve if penalty > 0 else lambda matrix, vector: matrix.pinverse() @ vector
    return solve(normal, weighted @ values)
