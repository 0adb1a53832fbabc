import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import gradients_at, passes, require_positive, spread_over


@benchmark.method(version=1, citation="Smilkov, Thorat, Kim, Viégas and Wattenberg (2017)")
def smoothgrad(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    samples: int = 50,
    sigma: float = 0.15,
) -> Tensor:
    """The mean absolute gradient over noisy copies of the input.

    `sigma` is a share of each input's own range. Captum's NoiseTunnel takes one sigma and one seed a
    batch; this draws the noise that it would draw for each input alone.
    """
    require_positive(samples=samples)
    deviations = sigma * (inputs.flatten(1).amax(1) - inputs.flatten(1).amin(1))
    generators = [torch.Generator(inputs.device).manual_seed(seed) for seed in context.seeds]
    total = torch.zeros_like(inputs)
    for some, drawn in passes(len(inputs), samples, context.batch_size):
        noise = inputs.new_empty(len(generators[some]), drawn.stop - drawn.start, *inputs.shape[1:])
        for own, generator in zip(noise, generators[some], strict=True):
            own.normal_(generator=generator)
        points = torch.addcmul(inputs[some, None], noise, spread_over(deviations[some], noise), out=noise)
        total[some] += gradients_at(model, points, target[some]).contiguous().abs_().sum(1)
    return total / samples
