"""A faster copy of a model for methods that only call it: batch norms are folded into their convolutions."""

from contextlib import ExitStack

import torch
from torch import Tensor, nn

from ..._base.copying import copy_model

_TOLERANCE = 1e-4
FEWEST_WEIGHTS = 1_000_000
"""A smaller model gains little, and folding's rounding would break ties otherwise than on its published boards."""


@torch.no_grad()
def folded_copy(model: nn.Module, single: Tensor) -> nn.Module:
    """Return a copy of the model with its batch norms folded into their convolutions.

    It is a plain copy if there is nothing to fold, or if folding would change the logits of this input.
    """
    is_small = sum(weights.numel() for weights in model.parameters()) < FEWEST_WEIGHTS
    if is_small or not any(type(module) is nn.BatchNorm2d for module in model.modules()):
        return copy_model(model)
    folded = copy_model(model)
    expected, pairs = _adjacent(folded, single)
    for convolution, norm in pairs.items():
        fused = nn.utils.fuse_conv_bn_eval(folded.get_submodule(convolution), folded.get_submodule(norm))  # type: ignore[type-var, arg-type]
        folded.set_submodule(convolution, fused)
        folded.set_submodule(norm, nn.Identity().eval())
    try:
        is_equal = (folded(single) - expected).abs().max() <= _TOLERANCE * expected.abs().max()
    except AttributeError:  # the model reads something of a batch norm's itself
        is_equal = False
    return folded if is_equal else copy_model(model)


def _adjacent(model: nn.Module, single: Tensor) -> tuple[Tensor, dict[str, str]]:
    """Return the logits, and the names of each convolution and the batch norm that its output goes straight into."""
    names = {module: name for name, module in model.named_modules()}
    pairs: dict[str, str] = {}
    last: list[tuple[nn.Module, Tensor]] = []

    def convolved(convolution: nn.Module, given: tuple[Tensor], output: Tensor) -> None:
        last[:] = [(convolution, output)]

    def normalising(norm: nn.Module, given: tuple[Tensor]) -> None:
        if not last or not given:
            return
        convolution, output = last[0]
        if given[0] is output and names[norm] not in pairs.values():
            pairs[names[convolution]] = names[norm]

    with ExitStack() as hooks:
        for module in names:
            if type(module) is nn.Conv2d:
                hooks.enter_context(module.register_forward_hook(convolved))
            elif type(module) is nn.BatchNorm2d and module.running_mean is not None:
                hooks.enter_context(module.register_forward_pre_hook(normalising))
        return model(single), pairs
