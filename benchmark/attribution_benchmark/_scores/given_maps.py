"""The paper's three metrics, for maps and regions that a user gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._base.errors import BenchmarkError
from .._contracts.metric import ATTR, PRECISION, Details
from . import attr_precision_recall
from .maps import Array, heat_of, possible_channel_axes, read_map, read_region
from .measure import Observation, measure
from .standard_metrics import PAPER_METRICS, RECALL

if TYPE_CHECKING:
    import pandas

_ONE_INPUT = "To score a single map, write score([map], [region])."


def score(maps: Any, regions: Any, *, channel_axis: Literal[0, -1] | None = None) -> pandas.DataFrame:
    """Score attribution maps against their effective regions, as `evaluate` does. The frame has a row for each map.

    Its columns are `attr`, `precision`, `recall` and `chance`, as fractions. `chance` is the region's share of the
    features, which is the Attr% and the precision of a random map.

    `maps` and `regions` are tensors or arrays whose first axis is the batch, or lists, as for texts of different
    lengths. A map has its region's shape, or else a first or last axis of channels. Signs are dropped, and channels
    summed. A boolean map is a rationale, and is scored on its own selection in place of the top 5%. A region holds
    booleans, 0 and 1, or 0 and 255. `channel_axis` is needed only where the shapes allow either, and counts within
    one map.
    """
    import pandas

    if channel_axis not in (0, -1, None):
        raise BenchmarkError(f"channel_axis is 0 for channels first or -1 for channels last, not {channel_axis!r}.")
    _refuse_a_possible_image(maps, regions)
    given_maps = _members(maps, "maps")
    given_regions = _members(regions, "regions")
    if len(given_maps) != len(given_regions):
        raise BenchmarkError(
            f"There are {len(given_maps)} maps and {len(given_regions)} regions. Give one region for each map, "
            f"with the batch as the first axis. {_ONE_INPUT}"
        )
    masks = [read_region(region, f"Region {row}") for row, region in enumerate(given_regions)]
    if channel_axis is None:
        channel_axis = _shared_channel_axis(given_maps, masks)

    rows = []
    for row, (given_map, region) in enumerate(zip(given_maps, masks, strict=True)):
        measured = measure(_observation(given_map, region, channel_axis, f"Map {row}"), standard=PAPER_METRICS)
        rows.append(measured.metrics | {"chance": measured.chance[ATTR]})
    return pandas.DataFrame(rows, columns=[ATTR, PRECISION, RECALL, "chance"], dtype=float)


def _members(batch: Any, name: str) -> list[Any]:
    if isinstance(batch, str | Mapping) or not hasattr(batch, "__iter__") or getattr(batch, "ndim", 1) == 0:
        raise BenchmarkError(f"{name} must be a tensor, an array or a list, not a {type(batch).__name__}.")
    if hasattr(batch, "to_numpy"):  # iterating over a DataFrame would give its columns' names
        batch = batch.to_numpy()
    members = list(batch)
    if members and (np.isscalar(members[0]) or getattr(members[0], "ndim", 1) == 0):
        raise BenchmarkError(f"{name} holds single values, and must hold an array for each input. {_ONE_INPUT}")
    return members


def _refuse_a_possible_image(maps: Any, regions: Any) -> None:
    shape = tuple(getattr(regions, "shape", ()))
    if len(shape) == 2 and shape[0] == shape[1] > 1 and tuple(getattr(maps, "shape", ())) == shape:
        raise BenchmarkError(
            f"The shape {shape} is ambiguous: it may be one image, or {shape[0]} inputs of {shape[1]} features. "
            f"{_ONE_INPUT} For a batch, write score(list(maps), list(regions))."
        )


def _shared_channel_axis(maps: list[Any], regions: list[Array]) -> Literal[0, -1] | None:
    """Take the layout of the first map that allows only one: a text may have as many words as channels."""
    for row, (given_map, region) in enumerate(zip(maps, regions, strict=True)):
        name = f"Map {row}"
        axes = possible_channel_axes(read_map(given_map, region, name).shape, region.shape, name)
        if len(axes) == 1:
            return 0 if 0 in axes else -1
        if not axes:
            break
    return None


def _observation(given_map: Any, region: Array, channel_axis: int | None, name: str) -> Observation:
    attributions = read_map(given_map, region, name)
    heat = heat_of(attributions, region, channel_axis, name)
    selected = int(np.count_nonzero(heat)) if attributions.dtype == bool else None
    return Observation(heat, region, Details(signed=heat, selected=selected))


def attr_percent(heat: Any, region: Any) -> float:
    """Return Attr%, as a fraction: the share of one map's absolute attribution that lies in the effective region.

    This, `precision` and `recall` take one map and one region, in any form that `score` accepts. An all-zero map
    scores chance.
    """
    seen = _single(heat, region, None, None)
    return attr_precision_recall.attr_percent(seen.heat, seen.region)


def precision(heat: Any, region: Any, details: Details | None = None, percent: float | None = None) -> float:
    """Return the share of one map's top features that lie in the effective region.

    The top features are the highest 5%, and at most as many as the region has; or the highest `percent`; or those
    that a boolean map selects. Inside a metric of your own, pass on its `details`, which say what a rationale selects.
    """
    seen = _single(heat, region, details, percent)
    return attr_precision_recall.precision(seen.heat, seen.region, seen.details, percent)


def recall(heat: Any, region: Any, details: Details | None = None, percent: float | None = None) -> float:
    """Return the share of the effective region that one map's top features cover. They are those of `precision`."""
    seen = _single(heat, region, details, percent)
    return attr_precision_recall.recall(seen.heat, seen.region, seen.details, percent)


def _single(heat: Any, region: Any, details: Details | None, percent: float | None) -> Observation:
    if details is not None and not isinstance(details, Details):
        raise BenchmarkError(f"The third argument is a metric's `details`, not {details!r:.40}. Write percent=10, say.")
    if percent is not None and not (isinstance(percent, Real) and 0 < percent <= 100):
        raise BenchmarkError(f"percent must be above 0 and at most 100, not {percent!r}.")
    seen = _observation(heat, read_region(region, "The region"), None, "The map")
    if details is not None:
        seen = replace(seen, details=details)
    if not seen.heat.any():  # every feature is tied, as in a constant map
        seen = replace(seen, heat=np.ones_like(seen.heat))
    return seen
