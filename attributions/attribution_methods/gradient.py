from captum.attr import InputXGradient, Saliency
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import quickly


@benchmark.method(version=1, citation="Simonyan, Vedaldi and Zisserman (2014)")
def gradient(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """The gradient of the predicted class's logit."""
    return Saliency(quickly(model)).attribute(inputs.requires_grad_(), target=target, abs=False)


@benchmark.method(version=1, citation="Shrikumar, Greenside, Shcherbina and Kundaje (2016)")
def input_x_gradient(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """The gradient times the input."""
    return InputXGradient(quickly(model)).attribute(inputs.requires_grad_(), target=target)
