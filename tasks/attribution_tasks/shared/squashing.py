"""Taking a network's logits from before its last sigmoid or softmax.

Undoing one afterwards would not do: in float32 both are flat beyond a logit of about 16.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def _squashing_functions() -> frozenset[Callable[..., Any]]:
    functions = []
    for home in (torch, Tensor, functional, torch.special):
        for name in ("sigmoid", "sigmoid_", "expit", "softmax", "log_softmax"):
            if hasattr(home, name):
                functions.append(getattr(home, name))
    return frozenset(functions)


_SQUASHES = _squashing_functions()
_LAYERS = frozenset({functional.linear, functional.conv1d, functional.conv2d})


class BeforeSquashing(TorchFunctionMode):
    """Keeps the last values, as few as logits, that entered a sigmoid or softmax or left a layer with weights.

    The second finds them where the squashing is written out by hand.
    """

    def __init__(self, classes: int) -> None:
        super().__init__()
        self._classes = classes
        self.last: Tensor | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in _SQUASHES:
            self._keep(args[0] if args else kwargs["input"])
        result = func(*args, **kwargs)
        if func in _LAYERS:
            self._keep(result)
        return result

    def _keep(self, values: Tensor) -> None:
        if values.ndim and values.shape[1:].numel() <= self._classes:
            self.last = values.clone()  # what follows may work in place
