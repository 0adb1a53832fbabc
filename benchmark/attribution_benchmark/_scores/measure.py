"""One map's scores, each beside its chance level. Every metric is measured here."""

import io
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.errors import BenchmarkError
from .._code.own import OwnCode
from .._contracts.metric import Details, Metric, by_reading, is_share
from .._store.samples import SampleScore, SampleTable
from .standard_metrics import STANDARD


@dataclass(frozen=True, eq=False)
class Observation:
    heat: NDArray[Any]
    region: NDArray[Any]
    details: Details
    flat_off_features: float | None = None
    """What `details.off_features` would be for a constant map; and likewise the next two."""
    flat_deletion: float | None = None
    flat_insertion: float | None = None
    label: int = 0
    predicted: int = 0
    edited: bool = True
    unit: str | None = None

    @cached_property
    def sizes(self) -> tuple[object, ...]:
        """All that decides the standard metrics' values on a constant map."""
        details = self.details
        other = None if details.noncorrelating is None else int(details.noncorrelating.sum())
        counts = self.region.size, int(self.region.sum()), other, details.selected
        return (*counts, details.twin, bool(details.truth), self.flat_off_features)


def as_bytes(observations: Mapping[int, Observation]) -> bytes:
    """Serialise observations as an .npz file, so that a new metric needs no method to run again."""
    arrays: dict[str, Any] = {}
    for index, seen in observations.items():
        parts = {}
        for owner in (seen, seen.details):
            for field in fields(owner):
                parts[field.name] = getattr(owner, field.name)
        for name, array in parts.pop("truth").items():
            parts[f"truth/{name}"] = array
        for name, part in parts.items():
            if part is not None and name != "details":
                arrays[f"{index}/{name}"] = part
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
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
        details = {field.name: parts.pop(field.name) for field in fields(Details) if field.name in parts}
        observations[number] = Observation(details=Details(**details), **parts)
    return observations


NOISE_MAPS = 32
"""How many random maps estimate a chance level on each input."""
DECIMALS = 6
_STANDARD_NAMES = frozenset(metric.name for metric in STANDARD)
_known_chances: dict[object, float | None] = {}


@dataclass(frozen=True)
class Measurement:
    metrics: dict[str, float]
    chance: dict[str, float]
    degenerate: bool


def score_inputs(observations: Mapping[int, Observation], own: Sequence[Metric]) -> SampleTable:
    """Score each of the `observations`, which are keyed by the input's index."""
    samples = []
    for index, seen in observations.items():
        measured = measure(seen, own, index)
        samples.append(
            SampleScore(
                index=index,
                label=seen.label,
                predicted=seen.predicted,
                edited=seen.edited,
                unit=seen.unit,
                degenerate=measured.degenerate,
                metrics=measured.metrics,
                chance=measured.chance,
            )
        )
    return SampleTable.of(samples)


def measure(
    seen: Observation, own: Iterable[Metric] = (), seed: int = 0, *, standard: Sequence[Metric] = STANDARD
) -> Measurement:
    """Measure the standard metrics, and then `own`. An all-zero map scores chance. `seed` draws the random maps."""
    if not seen.region.any():
        raise BenchmarkError("An input's region is empty, so there is nothing for a method to find.")
    measured = Measurement({}, {}, degenerate=not seen.heat.any())
    metrics = list(standard)
    for own_metric in own:
        metrics.extend(by_reading(own_metric))
    for metric in metrics:
        chance = _remembered_chance(metric, seen, seed)
        if not measured.degenerate:
            value = _value(metric, seen.heat, seen.region, seen.details)
        elif metric.chance == "flat":
            value = _value(metric, np.ones(seen.region.shape), seen.region, seen.details)
        else:
            noise = _noise(seen, np.random.default_rng(seed))
            applies = _value(metric, noise, seen.region, seen.details) is not None
            value = chance if applies else None
        if value is not None:
            if chance is None:
                raise BenchmarkError(f"Metric {metric.name} gave no value for a meaningless map. Give it a `chance`.")
            measured.metrics[metric.name] = _rounded(metric, value)
            measured.chance[metric.name] = _rounded(metric, chance)
    return measured


def _remembered_chance(metric: Metric, seen: Observation, seed: int) -> float | None:
    """Return a metric's chance level.

    That of a standard metric is cached: it depends only on the regions' sizes, which most of a trial's inputs share.
    """
    if metric.name not in _STANDARD_NAMES:
        return _chance(metric, seen, seed)
    key = (metric.name, seen.sizes)
    if key not in _known_chances:
        _known_chances[key] = _chance(metric, seen, seed)
    return _known_chances[key]


def _chance(metric: Metric, seen: Observation, seed: int) -> float | None:
    if not isinstance(metric.chance, str):
        return metric.chance
    rng = np.random.default_rng(seed)
    if metric.chance == "flat":
        maps = [np.ones(seen.region.shape)]
    else:
        maps = [_noise(seen, rng) for _ in range(NOISE_MAPS)]
    blind = replace(
        seen.details, off_features=seen.flat_off_features, deletion=seen.flat_deletion, insertion=seen.flat_insertion
    )
    values = []
    for heat in maps:
        details = replace(blind, signed=_signs(heat, metric, rng))
        value = _value(metric, heat, seen.region, details)
        if value is not None:
            values.append(value)
    return fmean(values) if values else None


def _noise(seen: Observation, rng: np.random.Generator) -> NDArray[Any]:
    """Draw a random map. For a selection, draw a random selection of the same size."""
    heat = rng.random(seen.region.shape)
    count = seen.details.selected
    if not count:
        return heat
    cut = np.sort(heat, axis=None)[-count]
    return (heat >= cut) * 1.0


def _signs(heat: NDArray[Any], metric: Metric, rng: np.random.Generator) -> NDArray[Any]:
    return heat if metric.chance == "flat" else heat * rng.choice([-1, 1], heat.shape)


def _value(metric: Metric, heat: NDArray[Any], region: NDArray[Any], details: Details) -> float | None:
    if metric.name in _STANDARD_NAMES:
        return metric(heat, region, details)
    # Copies, since a user's metric may work in place.
    copies = heat.copy(), region.copy(), replace(details, signed=details.signed.copy())
    value = OwnCode(f"Metric {metric.name}").call(metric, *copies)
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
    """Round a value, to keep results small. A metric that is no share may have any scale: it keeps leading digits."""
    if is_share(metric.range):
        return round(float(value), DECIMALS)
    return float(f"{value:.{DECIMALS + 2}g}")
