from captum.attr import LayerGradCam
from torch import Tensor, nn
from torch.nn.functional import interpolate

import attribution_benchmark as benchmark

from ._common import quickly


@benchmark.method(modalities="image", requires="layer", citation="Selvaraju et al. (2017)")
def gradcam(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Images: the last block's activations, weighted by their mean gradients."""
    coarse = LayerGradCam(quickly(model), context.layer).attribute(inputs, target=target, relu_attributions=True)
    # Bicubic upsampling undershoots, and the engine would count a negative value as attribution.
    return interpolate(coarse, inputs.shape[2:], mode="bicubic").clamp(min=0)
