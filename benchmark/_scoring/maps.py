"""Checking what a method returns, and pooling it into maps."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._core.errors import MethodError


def as_array(returned: Any, shape: tuple[int, ...], channel_axis: int | None) -> NDArray[np.float64]:
    """A method's output in double precision, with a channel axis if the inputs have one."""
    if isinstance(returned, torch.Tensor) and not returned.is_complex():
        if returned.is_meta:
            raise MethodError("it returned a tensor on the meta device, which holds no values")
        returned = returned.detach().to_dense().cpu().double().numpy()
    if masked := np.ma.count_masked(returned) if isinstance(returned, np.ma.MaskedArray) else 0:
        raise MethodError(f"it returned {masked} masked values, which say neither 0 nor anything else")
    if not isinstance(returned, np.ndarray) or returned.dtype.kind not in "biuf":
        found = getattr(returned, "dtype", type(returned).__name__)
        raise MethodError(f"it returned {found}, not a tensor or array of real numbers")
    returned = np.asarray(returned)  # a subclass, such as np.matrix, may index and sum in its own way

    allowed = [shape]
    if channel_axis is not None:
        before, after = shape[:channel_axis], shape[channel_axis + 1 :]
        allowed += [(*before, 1, *after), (*before, *after)]
    if returned.shape not in allowed:
        raise MethodError(f"it returned the shape {returned.shape}; expected {' or '.join(map(str, allowed))}")
    if channel_axis is not None and returned.ndim < len(shape):
        returned = np.expand_dims(returned, channel_axis)
    if faults := int((~np.isfinite(returned)).sum()):
        raise MethodError(f"it returned {faults} non-finite values (NaN or infinity)")
    return returned.astype(np.float64)


def pooled(attributions: NDArray[np.float64], channel_axis: int | None) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        maps = np.abs(attributions) if channel_axis is None else np.abs(attributions).sum(channel_axis)
        total = maps.sum()
    if not np.isfinite(total):
        raise MethodError("it returned values too large to add up")
    return maps
