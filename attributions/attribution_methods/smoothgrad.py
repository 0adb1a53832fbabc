import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import affordable, gradients_at, in_batches, require_positive, spread_over
from ._removal import in_a_word, removable


@benchmark.method(version=3, citation="Smilkov, Thorat, Kim, Viégas and Wattenberg (2017)")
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
    scale: str | None = None,
) -> Tensor:
    """The mean gradient over noisy copies of the input.

    `sigma` is a share of each input's own `scale`, which is "range" or "std". The default on text is "std", since
    outliers set an embedding's range. Special tokens and the prompt get no noise. `absolute` drops each gradient's
    signs first. Captum's NoiseTunnel takes one sigma and one seed a batch; this draws the noise that it would draw for
    each input alone, on a CPU.
    """
    require_positive(samples=samples)
    samples = samples if budget is None else affordable(budget, context.gradient_passes)
    deviations = sigma * _noise_scales(inputs, context, scale)
    generators = [torch.Generator().manual_seed(seed) for seed in context.seeds]
    total = torch.zeros_like(inputs)
    for rows, drawn in in_batches(len(inputs), samples, context.batch_size):
        noise = torch.empty(len(generators[rows]), drawn.stop - drawn.start, *inputs.shape[1:], dtype=inputs.dtype)
        for input_noise, generator in zip(noise, generators[rows], strict=True):
            input_noise.normal_(generator=generator)
        noise = noise.to(inputs)
        points = torch.addcmul(inputs[rows, None], noise, deviations[rows, None], out=noise)
        gradients = gradients_at(model, points, target[rows]).contiguous()
        if absolute:
            gradients.abs_()
        total[rows] += gradients.sum(1)
    return total / samples


def _noise_scales(inputs: Tensor, context: benchmark.Context, scale: str | None) -> Tensor:
    """Return each input's range or standard deviation, to broadcast over it. It is 0 on tokens of no word."""
    if scale is None:
        scale = "range" if context.tokens is None else "std"
    values = removable(inputs, context).flatten(1)
    if scale == "range":
        sizes = values.amax(1) - values.amin(1)
    elif scale == "std":
        sizes = values.std(1, correction=0)
    else:
        raise ValueError(f"scale must be range or std, not {scale}")
    scales = spread_over(sizes, inputs)
    words = in_a_word(context)
    if any(words):
        return scales * inputs.new_tensor(words)[:, None]
    return scales
