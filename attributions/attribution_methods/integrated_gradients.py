from captum.attr import IntegratedGradients
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import affordable, quickly, require_positive


@benchmark.method(version=1, citation="Sundararajan, Taly and Yan (2017)")
def integrated_gradients(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    budget: int | None = None,
    steps: int = 50,
) -> Tensor:
    """Gradients summed along the straight path from the baseline to the input."""
    require_positive(steps=steps)
    return IntegratedGradients(quickly(model)).attribute(
        inputs,
        baselines=context.baseline,
        target=target,
        n_steps=steps if budget is None else affordable(budget, context.gradient_passes),
        method="gausslegendre",
        internal_batch_size=context.batch_size,
    )
