"""A map beside its ground truth: all that a metric can look at."""

import io
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.metric import Details


@dataclass(frozen=True, eq=False)
class Observation:
    heat: NDArray[Any]
    region: NDArray[Any]
    details: Details
    flat_off_features: float | None = None
    """What `details.off_features` would be for a constant map."""


def as_bytes(observations: Mapping[int, Observation]) -> bytes:
    """An .npz file, so that a new metric needs no method to run again."""
    arrays: dict[str, Any] = {}
    for index, each in observations.items():
        parts = {field.name: getattr(owner, field.name) for owner in (each, each.details) for field in fields(owner)}
        parts |= {f"truth/{name}": array for name, array in parts.pop("truth").items()}
        arrays |= {f"{index}/{name}": part for name, part in parts.items() if part is not None and name != "details"}
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def from_bytes(content: bytes) -> dict[int, Observation]:
    grouped: dict[int, dict[str, Any]] = defaultdict(lambda: {"truth": {}})
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        for key, array in arrays.items():
            index, name, *inside = key.split("/", 2)
            if inside:
                grouped[int(index)][name][inside[0]] = array
            else:
                grouped[int(index)][name] = array if array.ndim else array.item()
    observations = {}
    for number, parts in grouped.items():
        heat, region, flat = parts.pop("heat"), parts.pop("region"), parts.pop("flat_off_features", None)
        observations[number] = Observation(heat, region, Details(**parts), flat)
    return observations
