import numpy as np
import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import affordable, gradients_at, in_batches, in_quick_layout, require_positive, spread_over


@benchmark.method(version=1, citation="Lundberg and Lee (2017)")
def expected_gradients(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    samples: int = 200,
) -> Tensor:
    """The values of the shap library's GradientExplainer, with held-out inputs as its background.

    Each sample is the gradient at a random point between a background input and the input, times their
    difference. The library builds its samples one by one, through the host; this builds the same ones in batches.
    """
    require_positive(samples=samples)
    samples = samples if budget is None else affordable(budget, context.gradient_passes)
    inputs = in_quick_layout(model, inputs)
    background = in_quick_layout(model, context.background)
    draws = np.array([_draws(seed, samples, len(background)) for seed in context.seeds])
    chosen = torch.from_numpy(draws[..., 0]).to(target)
    shares = torch.from_numpy(draws[..., 1]).to(inputs)
    total = torch.zeros_like(inputs)
    for rows, drawn in in_batches(len(inputs), samples, context.batch_size):
        starts = background[chosen[rows, drawn]]
        differences = inputs[rows, None] - starts
        points = starts.addcmul_(spread_over(shares[rows, drawn], starts), differences)
        total[rows] += differences.mul_(gradients_at(model, points, target[rows])).sum(1)
    return total / samples


def _draws(seed: int, samples: int, choices: int) -> list[tuple[int, float]]:
    """Draw each sample's background input and its place on the path, from the library's generator and in its order."""
    rng = np.random.RandomState(seed)
    return [(rng.randint(choices), rng.random_sample()) for _ in range(samples)]
