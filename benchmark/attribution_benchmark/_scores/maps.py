"""Reading attribution maps and masks as users hold them, and refusing those that could be read in two ways."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._base.errors import BenchmarkError

Array = NDArray[Any]
_FIRST, _LAST = 0, -1
_COLOUR_CHANNELS = 3


class Unreadable(Exception):
    """Its message says what was found, and follows a verb such as "has" or "returned"."""


def real_array(values: Any) -> Array:
    """Convert a tensor on any device, or an array, to a plain array of finite numbers or booleans."""
    if isinstance(values, torch.Tensor) and not values.is_complex():
        if values.is_meta:
            raise Unreadable("a tensor on the meta device, which holds no values")
        values = values.detach().to_dense().cpu()
        if values.is_floating_point():
            values = values.double()  # NumPy has no bfloat16
        values = values.numpy()
    if np.ma.is_masked(values):
        raise Unreadable(f"{np.ma.count_masked(values)} masked values, which say neither 0 nor anything else")
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
        type_name = getattr(values, "dtype", type(values).__name__)
        raise Unreadable(f"{type_name}, not a tensor or array of real numbers")

    array = np.asarray(values)  # a subclass, such as np.matrix, may index and sum in its own way
    not_finite = array.size - np.count_nonzero(np.isfinite(array))
    if not_finite:
        raise Unreadable(f"{not_finite} non-finite values (NaN or infinity)")
    return array


def absolute_sum(attributions: Array, channel_axis: int | None) -> NDArray[np.float64]:
    """Return the absolute attribution of each feature, summed over its channels."""
    with np.errstate(over="ignore"):
        heat = np.abs(attributions, dtype=np.float64)
        if channel_axis is not None:
            heat = heat.sum(channel_axis)
        total = heat.sum()
    if not np.isfinite(total):
        raise Unreadable("values too large to add up")
    return heat


def read_array(values: Any, name: str) -> Array:
    """Read one map or mask: a tensor, an array, a PIL image or nested lists. `name` starts any error."""
    try:
        if isinstance(values, list | tuple):
            values = _from_lists(values)
        elif hasattr(values, "__array_interface__") or _is_pandas(values):
            values = np.asanyarray(values)
        return real_array(values)
    except Unreadable as error:
        raise BenchmarkError(f"{name} holds {error}.") from None


def _is_pandas(values: Any) -> bool:
    return hasattr(values, "to_numpy")


def _from_lists(values: Sequence[Any]) -> Array:
    members = [real_array(member) if hasattr(member, "detach") else member for member in values]
    try:
        return np.array(members)
    except ValueError:
        raise Unreadable("rows of different lengths") from None


def read_region(values: Any, name: str) -> NDArray[np.bool_]:
    """Read a mask of booleans, of 0 and 1, or of 0 and 255, and drop its channel axis if it has one."""
    mask = read_array(values, name)
    region = mask != 0
    if not region.any():
        raise BenchmarkError(
            f"{name} is empty, so a map has nothing to find. An input without the manipulation has the same "
            "effective region as one with it."
        )
    if mask.dtype != bool:
        levels = np.unique(mask[region]).tolist()
        if levels not in ([1], [255]):
            examples = ", ".join(f"{level:g}" for level in levels[:3])
            raise BenchmarkError(
                f"{name} is a soft mask: besides 0 it holds {examples}{' and more' if len(levels) > 3 else ''}. "
                "Give booleans, 0 and 1, or 0 and 255, for example by thresholding it. The map is the first argument."
            )
    return _without_channels(region)


def _without_channels(region: Array) -> Array:
    while region.ndim > 1 and len(region) == 1:
        region = region[0]
    if region.ndim > 1 and region.shape[_LAST] == 1:
        region = region[..., 0]
    if region.ndim == 3:  # a mask that was loaded as an RGB image
        for axis in (_FIRST, _LAST):
            channels = np.moveaxis(region, axis, 0)
            if len(channels) == _COLOUR_CHANNELS and (channels == channels[0]).all():
                return channels[0]
    return region


def read_map(values: Any, region: Array, name: str) -> Array:
    """Read the map of one input, which may still be a batch of one."""
    attributions = read_array(values, name)
    while attributions.ndim > region.ndim + 1 and len(attributions) == 1:
        attributions = attributions[0]
    return attributions


def possible_channel_axes(map_shape: tuple[int, ...], region_shape: tuple[int, ...], name: str) -> set[int]:
    """Return the axes that may hold a map's channels. There are none if it has its region's shape."""
    if map_shape == region_shape:
        return set()
    axes = set()
    if map_shape[1:] == region_shape:
        axes.add(_FIRST)
    if map_shape[:-1] == region_shape:
        axes.add(_LAST)
    if not axes:
        raise BenchmarkError(
            f"{name} has the shape {map_shape}, and its region {region_shape}. A map needs a value for each feature "
            "of its region, with any channels first or last. Upsample a coarse map, cut off a text's padding, "
            "and sum its sub-words into words."
        )
    return axes


def heat_of(attributions: Array, region: Array, channel_axis: int | None, name: str) -> NDArray[np.float64]:
    """Return the absolute attribution of each feature. `channel_axis` decides where the shapes allow either."""
    axes = possible_channel_axes(attributions.shape, region.shape, name)
    if len(axes) > 1 and attributions.size > 1:
        if channel_axis is None:
            raise BenchmarkError(
                f"{name} has the ambiguous shape {attributions.shape}: beside a region of {region.shape}, its channels "
                "could be first or last. Sum its absolute values over them, or give `score` a channel_axis of 0 or -1."
            )
        axes = {channel_axis}
    try:
        return absolute_sum(attributions, axes.pop() if axes else None)
    except Unreadable as error:
        raise BenchmarkError(f"{name} holds {error}.") from None
