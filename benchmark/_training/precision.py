"""The settings of torch's backends under which models are certified and explained."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.backends import cuda, cudnn, mkldnn

_was_enabled: list[bool] = []


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn off TF32 and bfloat16 shortcuts, which blur gradients, and then restore the caller's settings.

    torch has older switches and newer, per-operator ones. Reading an older one raises if the two disagree, as
    `cudnn.flags()` does. So both kinds are set, and a method may use either.
    """
    operators: list[Any] = [cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn]  # type: ignore[attr-defined]
    with ExitStack() as restore:
        for operator in operators:
            restore.callback(setattr, operator, "fp32_precision", operator.fp32_precision)
        restore.callback(torch.set_float32_matmul_precision, _older(torch.get_float32_matmul_precision, "highest"))
        restore.callback(setattr, cudnn, "allow_tf32", _older(partial(getattr, cudnn, "allow_tf32"), True))
        for name, value in {"deterministic": True, "benchmark": False}.items():
            restore.callback(setattr, cudnn, name, getattr(cudnn, name))
            setattr(cudnn, name, value)
        torch.set_float32_matmul_precision("highest")
        cudnn.allow_tf32 = False
        for operator in operators:
            operator.fp32_precision = "ieee"
        yield


def _older(read: Callable[[], Any], default: Any) -> Any:
    with suppress(RuntimeError):
        return read()
    return default


def allow_recurrent_gradients(model: nn.Module) -> nn.Module:
    """cuDNN refuses an RNN's backward pass in eval mode. It stays on without gradients, where it is much faster."""
    for module in model.modules():
        if isinstance(module, nn.RNNBase):
            module.register_forward_pre_hook(_before_recurrence)
            module.register_forward_hook(_after_recurrence, always_call=True)
    return model


def _before_recurrence(module: nn.Module, given: Any) -> None:
    _was_enabled.append(cudnn.enabled)
    cudnn.enabled = cudnn.enabled and (module.training or not torch.is_grad_enabled())


def _after_recurrence(module: nn.Module, given: Any, output: Any) -> None:
    cudnn.enabled = _was_enabled.pop()
