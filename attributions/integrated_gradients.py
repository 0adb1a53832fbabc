import torch
from captum.attr import IntegratedGradients
from torch import Tensor, nn

import benchmark

from ._common import one_at_a_time, quickly, require_positive


@benchmark.method(citation="Sundararajan, Taly and Yan (2017)")
def integrated_gradients(
    model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context, steps: int = 50
) -> Tensor:
    """Gradients summed along the straight path from the baseline to the input."""
    require_positive(steps=steps)
    maps = [
        IntegratedGradients(quickly(model)).attribute(
            single,
            baselines=context.baseline[:1],
            target=predicted,
            n_steps=steps,
            method="gausslegendre",
            internal_batch_size=context.batch_size,
        )
        for single, predicted in one_at_a_time(inputs, target, context)
    ]
    return torch.cat(maps)
