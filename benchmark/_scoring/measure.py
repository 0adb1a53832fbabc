"""One map's scores, each beside its chance level."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._code.own import OwnCode
from .._core.errors import BenchmarkError
from .._core.metric import Details, Metric, by_reading, info_of
from .observation import Observation
from .standard_metrics import STANDARD

NOISE_MAPS = 32
"""How many random maps estimate a chance level on each input."""
DECIMALS = 6
_known_chances: dict[object, dict[str, float]] = {}


@dataclass(frozen=True)
class Measurement:
    metrics: dict[str, float]
    chance: dict[str, float]
    degenerate: bool


def measure(seen: Observation, metrics: Iterable[Metric], seed: int = 0) -> Measurement:
    """The standard metrics, and then `metrics`."""
    if not seen.region.any():
        raise BenchmarkError("An input's region is empty, so there is nothing for a method to find.")
    degenerate, own = not seen.heat.any(), measure_own(seen, metrics, seed)
    values = _standard(np.ones(seen.region.shape) if degenerate else seen.heat, seen.region, seen.details)
    return Measurement(values | own.metrics, _standard_chance(seen) | own.chance, degenerate)


def _standard(heat: NDArray[Any], region: NDArray[Any], details: Details) -> dict[str, float]:
    values = {metric.name: metric(heat, region, details) for metric in STANDARD}
    return {name: round(float(value), DECIMALS) for name, value in values.items() if value is not None}


def _standard_chance(seen: Observation) -> dict[str, float]:
    """A constant map's scores depend only on the regions' sizes, which most of a trial's inputs share."""
    region, details = seen.region, seen.details
    other = None if details.noncorrelating is None else int(details.noncorrelating.sum())
    key = (
        region.size,
        int(region.sum()),
        other,
        details.twin,
        details.selected,
        seen.flat_off_features,
        bool(details.truth),
    )
    if key not in _known_chances:
        _known_chances[key] = _standard(
            np.ones(region.shape), region, replace(details, off_features=seen.flat_off_features)
        )
    return _known_chances[key]


def measure_own(seen: Observation, metrics: Iterable[Metric], seed: int) -> Measurement:
    """An all-zero map ranks every feature alike, and so scores chance. `seed` draws the random maps."""
    measured = Measurement({}, {}, degenerate=not seen.heat.any())
    for metric in (part for each in metrics for part in by_reading(each)):
        chance = _chance(metric, seen, seed)
        if not measured.degenerate:
            value = _value(metric, seen.heat, seen.region, seen.details)
        elif metric.chance == "flat":
            value = _value(metric, np.ones(seen.region.shape), seen.region, seen.details)
        else:
            applies = _value(metric, _noise(seen, np.random.default_rng(seed)), seen.region, seen.details) is not None
            value = chance if applies else None
        if value is not None:
            if chance is None:
                raise BenchmarkError(f"Metric {metric.name} gave no value for a meaningless map. Give it a `chance`.")
            measured.metrics[metric.name], measured.chance[metric.name] = (
                _rounded(metric, each) for each in (value, chance)
            )
    return measured


def _chance(metric: Metric, seen: Observation, seed: int) -> float | None:
    if not isinstance(metric.chance, str):
        return metric.chance
    rng = np.random.default_rng(seed)
    maps = [np.ones(seen.region.shape)] if metric.chance == "flat" else [_noise(seen, rng) for _ in range(NOISE_MAPS)]
    blind = replace(seen.details, off_features=seen.flat_off_features)
    values = [_value(metric, heat, seen.region, replace(blind, signed=_signs(heat, metric, rng))) for heat in maps]
    found = [value for value in values if value is not None]
    return fmean(found) if found else None


def _noise(seen: Observation, rng: np.random.Generator) -> NDArray[Any]:
    """A random map. For a rationale it is a random selection of the same size."""
    heat = rng.random(seen.region.shape)
    count = seen.details.selected
    return (heat >= np.sort(heat, axis=None)[-count]) * 1.0 if count else heat


def _signs(heat: NDArray[Any], metric: Metric, rng: np.random.Generator) -> NDArray[Any]:
    return heat if metric.chance == "flat" else heat * rng.choice([-1, 1], heat.shape)


def _value(metric: Metric, heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    # Copies, since a user's metric may work in place.
    own = heat.copy(), region.copy(), replace(details, signed=details.signed.copy())
    value = OwnCode(f"Metric {metric.name}").call(metric, *own)
    if value is None:
        return None
    if getattr(value, "shape", None) == ():
        value = value.item()
    least, greatest = metric.range or (-math.inf, math.inf)
    if not (isinstance(value, Real) and math.isfinite(value) and least - 1e-9 <= float(value) <= greatest + 1e-9):
        wanted = f"a number from {least:g} to {greatest:g}" if metric.range else "a finite number"
        raise BenchmarkError(f"Metric {metric.name} returned {value!r:.60}, which is not {wanted}.")
    return min(max(float(value), least), greatest)


def _rounded(metric: Metric, value: float) -> float:
    """To keep results small. A metric that is no share may have any scale, and keeps its leading digits."""
    return round(value, DECIMALS) if info_of(metric).is_share else float(f"{value:.{DECIMALS + 2}g}")
