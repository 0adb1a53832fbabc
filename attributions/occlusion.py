from captum.attr import Occlusion
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import quickly, require_positive


@benchmark.method(citation="Zeiler and Fergus (2014)")
def occlusion(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    window: float = 0.125,
    stride: float = 0.0625,
) -> Tensor:
    """The logit's drop as a patch, a token or a feature is replaced by the baseline.

    `window` and `stride` are fractions of an image's side.
    """
    require_positive(window=window, stride=stride)
    shape = strides = (1, *inputs.shape[2:])
    if inputs.ndim == 4:
        size, step = (max(round(fraction * inputs.shape[-1]), 1) for fraction in (window, stride))
        shape, strides = (3, size, size), (3, step, step)
    return Occlusion(quickly(model)).attribute(
        inputs,
        sliding_window_shapes=shape,
        strides=strides,
        baselines=context.baseline,
        target=target,
        perturbations_per_eval=max(context.batch_size // len(inputs), 1),
    )
