"""Counting the multiplications and additions of matrix products and convolutions, where torch dispatches them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

aten = torch.ops.aten


def _recurrent(inputs: Tensor, from_input: Tensor, from_state: Tensor, *others: Any, **named: Any) -> int:
    """Count the operations of a recurrent layer.

    The backward kernel counts as much as the forward one, as the gradient by the input does in any other layer.
    """
    return 2 * inputs.shape[:-1].numel() * (from_input.numel() + from_state.numel())


_FORMULAS: dict[Any, Callable[..., int]] = {
    **flop_registry,
    aten.mkldnn_rnn_layer: _recurrent,
    aten.mkldnn_rnn_layer_backward: _recurrent,
    aten.dot: lambda first, *others, **named: 2 * first.numel(),
    aten.mv: lambda matrix, *others, **named: 2 * matrix.numel(),
    aten.addmv: lambda added, matrix, *others, **named: 2 * matrix.numel(),
}
_HEAVY = {"mm", "matmul", "addmm", "addbmm", "baddbmm", "addmv", "linear", "trilinear", "attention", "transformer"}
_HEAVY |= {"conv", "conv2d", "conv3d", "convolution", "rnn", "lstm", "gru"}
_LIBRARIES = {"aten", "prim", "prims", "profiler"}
_COMPOSITE = "CompositeImplicitAutograd"


class Arithmetic(TorchDispatchMode):
    """Counts the floating-point operations that torch dispatches while this mode is active.

    torch's own counter raises under `autograd.grad`, and silently skips the operators that it does not know.
    """

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.count = 0
        self.unknown: str | None = None
        """An operator that may do such arithmetic, and has no formula."""
        self._matrices = {_storage(weights) for weights in model.parameters() if weights.ndim > 1 and len(weights) > 1}

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        operator = func.overloadpacket
        if operator not in _FORMULAS and _may_be_heavy(func):
            with self:  # in inference mode, operators such as linear arrive whole
                result = func.decompose(*args, **kwargs)
                if result is not NotImplemented:
                    return result
            self.unknown = str(operator)
        result = func(*args, **kwargs)
        if operator in _FORMULAS:
            self.count += _FORMULAS[operator](*args, **kwargs, out_val=result)
        elif operator is aten.mul and any(self._is_spread_matrix(factor, result) for factor in args):
            self.count += 2 * result.numel()  # a product of matrices, written with broadcasting and a sum
        return result

    def _is_spread_matrix(self, factor: Any, product: Tensor) -> bool:
        """Whether the factor is one of the model's weight matrices, broadcast to a larger shape."""
        return isinstance(factor, Tensor) and factor.numel() < product.numel() and _storage(factor) in self._matrices


def _may_be_heavy(func: Any) -> bool:
    words = func.overloadpacket.__name__.split("_")
    if func.namespace not in _LIBRARIES or torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE):
        return True
    return "upsample" not in words and not _HEAVY.isdisjoint(words)


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0


@contextmanager
def counting(model: nn.Module) -> Iterator[Arithmetic]:
    """Count the arithmetic that is done inside the block.

    Fused kernels for attention and cuDNN's for recurrence are off meanwhile, so that their products show.
    """
    with ExitStack() as stack:
        stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        stack.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
        torch.backends.mha.set_fastpath_enabled(False)
        torch.backends.cudnn.enabled = False
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        yield stack.enter_context(Arithmetic(model))


def forward_pass(model: nn.Module, inputs: Tensor) -> int:
    """Return the operation count of one forward pass of a batch, or 0 if it is not known."""
    with torch.no_grad(), counting(model) as counted:
        model(inputs)
    return 0 if counted.unknown else counted.count


_gradient_passes: dict[object, float] = {}


def gradient_passes(model: nn.Module, single: Tensor) -> float:
    """Return the cost of one gradient by the input, in forward passes, or 2 if it cannot be counted.

    Models of one architecture share it, so it is measured once for each shape of input.
    """
    key = type(model), repr(model), single.shape
    if key not in _gradient_passes:
        point = single.detach().clone().requires_grad_()
        forward = forward_pass(model, single)
        with torch.enable_grad(), counting(model) as counted:
            if forward:
                logit = model(point)[0, 0]
                if logit.requires_grad:
                    torch.autograd.grad(logit, point, allow_unused=True)
        if forward and not counted.unknown:
            _gradient_passes[key] = counted.count / forward
        else:
            _gradient_passes[key] = 2
    return _gradient_passes[key]
