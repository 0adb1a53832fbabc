"""Noticing that a method may run the model where its arithmetic is not counted."""

import gc
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import isclose
from types import FrameType
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from ..._scores.maps import real_array
from .arithmetic import Arithmetic

_PROCESS = "it uses another process"
_THREAD = "it runs a model on another thread, or hidden from torch's dispatcher"
_OF_PROCESSES = (
    "subprocess",
    "multiprocessing.pool",
    "multiprocessing.connection",
    "multiprocessing.queues",
    "multiprocessing.popen_",
    "concurrent.futures.process",
    "joblib.externals.loky.process_executor",
)
_RUNTIMES = {"onnxruntime", "tensorflow", "keras", "jax", "openvino", "tensorrt", "tvm", "coremltools", "cupy", "mlx"}
_TAKES_THE_MAPS = real_array.__code__
"""A linear model's gradient is its weights, and it is the engine that takes that out of torch."""
_STARTING = {"fork", "system", "posix_spawn", "fork_exec"}


class Escapes:
    """Watches for work that is done where it is not counted. The first sign of it sets `reason`."""

    def __init__(self, model: nn.Module) -> None:
        self.reason: str | None = None
        self._in_torch: list[tuple[int, float]] = []
        """The number of elements and the L1 norm of each weight matrix that has not left torch."""
        for layer in model.modules():
            # An embedding is no part of a forward pass, and libraries read it to find tokens.
            if isinstance(layer, nn.Embedding):
                continue
            for weights in layer.parameters(recurse=False):
                if weights.ndim > 1:
                    self._in_torch.append((weights.numel(), _size(weights)))
        self._half = sum(count for count, _ in self._in_torch) / 2
        self._modules: set[str] = set()
        self._collecting = False

    def on_collection(self, phase: str, info: Any) -> None:
        """Ignore calls during garbage collection.

        The collector may finalise a process or a socket that some earlier code left behind.
        """
        self._collecting = phase == "start"

    def on_call(self, frame: FrameType, event: str, called: Any) -> None:
        if self._collecting:
            return
        if event == "call":
            module = frame.f_globals.get("__name__") or ""
            if module in self._modules:
                return
            self._modules.add(module)
            package = module.partition(".")[0]
            if module.startswith(_OF_PROCESSES):
                self._note(_PROCESS)
            elif package in _RUNTIMES:
                self._note(f"it uses {package}")
        elif event == "c_call":
            name = called.__name__
            owner = getattr(called, "__self__", None)
            if name in _STARTING or isinstance(owner, socket.socket):
                self._note(_PROCESS)
            elif name in ("numpy", "tolist") and isinstance(owner, Tensor) and frame.f_code is not _TAKES_THE_MAPS:
                self._leaves_torch(owner)

    def on_call_in_a_thread(self, frame: FrameType, event: str, called: Any) -> None:
        self.on_call(frame, event, called)
        if event == "c_call" and (called.__module__ or "").startswith("torch"):
            self._note(_THREAD)

    def on_any_module(self, module: nn.Module, given: Any) -> None:
        if not any(isinstance(mode, Arithmetic) for mode in _get_current_dispatch_mode_stack()):
            self._note(_THREAD)

    def _leaves_torch(self, tensor: Tensor) -> None:
        """Record that a tensor leaves torch, and note an escape once more than half of the weights have left.

        Weights are recognised by their values, since they may have been copied, transposed or cast.
        """
        if tensor.is_floating_point() and any(count == tensor.numel() for count, _ in self._in_torch):
            size = _size(tensor)
            remaining = []
            for count, matrix_size in self._in_torch:
                is_this_tensor = count == tensor.numel() and isclose(matrix_size, size, rel_tol=1e-3)
                if not is_this_tensor:
                    remaining.append((count, matrix_size))
            self._in_torch = remaining
            if sum(count for count, _ in self._in_torch) < self._half:
                self._note("it takes the model's weights out of torch")

    def _note(self, reason: str) -> None:
        self.reason = self.reason or reason


def _size(tensor: Tensor) -> float:
    return float(tensor.detach().float().abs().sum())


@contextmanager
def watching(model: nn.Module) -> Iterator[Escapes]:
    escapes = Escapes(model)
    with ExitStack() as stack:
        stack.enter_context(register_module_forward_pre_hook(escapes.on_any_module))
        gc.callbacks.append(escapes.on_collection)
        stack.callback(gc.callbacks.remove, escapes.on_collection)
        stack.callback(threading.setprofile, threading.getprofile())
        threading.setprofile(escapes.on_call_in_a_thread)
        stack.callback(_resume, sys.getprofile())
        sys.setprofile(escapes.on_call)
        yield escapes


def _resume(profiler: Any) -> None:
    """Restore the earlier profiler. cProfile's is not a function, and is restored by its `enable` method."""
    sys.setprofile(profiler if callable(profiler) else None)
    if hasattr(profiler, "enable"):
        profiler.enable()
