import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import affordable, gradients_at, in_batches, require_positive, spread_over


@benchmark.method(version=2, citation="Smilkov, Thorat, Kim, Viégas and Wattenberg (2017)")
def smoothgrad(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    samples: int = 50,
    sigma: float = 0.15,
    absolute: bool = False,
) -> Tensor:
    """The mean gradient over noisy copies of the input.

    `sigma` is a share of each input's own range, and `absolute` drops each gradient's signs first. Captum's NoiseTunnel
    takes one sigma and one seed a batch; this draws the noise that it would draw for each input alone, on a CPU.
    """
    require_positive(samples=samples)
    samples = samples if budget is None else affordable(budget, context.gradient_passes)
    deviations = sigma * (inputs.flatten(1).amax(1) - inputs.flatten(1).amin(1))
    generators = [torch.Generator().manual_seed(seed) for seed in context.seeds]
    total = torch.zeros_like(inputs)
    for rows, drawn in in_batches(len(inputs), samples, context.batch_size):
        noise = torch.empty(len(generators[rows]), drawn.stop - drawn.start, *inputs.shape[1:], dtype=inputs.dtype)
        for input_noise, generator in zip(noise, generators[rows], strict=True):
            input_noise.normal_(generator=generator)
        noise = noise.to(inputs)
        points = torch.addcmul(inputs[rows, None], noise, spread_over(deviations[rows], noise), out=noise)
        gradients = gradients_at(model, points, target[rows]).contiguous()
        if absolute:
            gradients.abs_()
        total[rows] += gradients.sum(1)
    return total / samples
