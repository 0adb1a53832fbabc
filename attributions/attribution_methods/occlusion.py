from captum.attr import Occlusion
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import quickly, require_positive


@benchmark.method(version=1, citation="Zeiler and Fergus (2014)")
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

    `window` and `stride` are fractions of an image's side. Most other modalities hide one feature at a time.
    """
    require_positive(window=window, stride=stride)
    return Occlusion(quickly(model)).attribute(
        inputs,
        sliding_window_shapes=context.modality.window(inputs, window),
        strides=context.modality.window(inputs, stride),
        baselines=context.baseline,
        target=target,
        perturbations_per_eval=max(context.batch_size // len(inputs), 1),
    )
