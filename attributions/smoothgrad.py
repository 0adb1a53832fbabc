import torch
from captum.attr import NoiseTunnel, Saliency
from torch import Tensor, nn

import benchmark

from ._common import one_at_a_time, quickly, require_positive


@benchmark.method(citation="Smilkov, Thorat, Kim, Viégas and Wattenberg (2017)")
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

    `sigma` is a share of each input's own range, so Captum, which takes one a batch, gets them singly.
    """
    require_positive(samples=samples)
    tunnel = NoiseTunnel(Saliency(quickly(model)))
    maps = [
        tunnel.attribute(
            single.clone().requires_grad_(),
            target=predicted,
            nt_type="smoothgrad",
            nt_samples=samples,
            nt_samples_batch_size=context.batch_size,
            stdevs=sigma * float(single.max() - single.min()),
            abs=True,
        )
        for single, predicted in one_at_a_time(inputs, target, context)
    ]
    return torch.cat(maps)
