"""Time series: their sources, their tasks and their modality."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attribution_benchmark import BenchmarkError, Context
from attribution_benchmark.data import Examples, Illustration, edit
from attribution_benchmark.protocol import Modality, Task, TaskFile

from ..reading.files import Reading, input_files
from ..shared.probes import probe_of
from .models import ArrayRecipe
from .sources import Arrays, ArraySource, OwnArrays, Roles
from .task_file import ReadyMade, array_task, ready_made_trials

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COUNT = 3000
_STEPS = 64
_CHANNELS = ("x", "y", "z")


class Sensors(ArraySource):
    """Stand-in: three channels of slow waves, drift and noise, from a seeded generator."""

    modality = "series"
    built_in = stand_in = True

    def bundled_path(self) -> Path:
        return Path(__file__).parent

    def files(self, path: Path) -> dict[str, Path]:
        return {}

    def describe(self, path: Path) -> str:
        return "demo data, generated sensor readings"

    def arrays(self, path: Path, roles: Roles, reading: Reading) -> Arrays:
        rng = np.random.default_rng(0)
        period = rng.uniform(16, 64, (_COUNT, 1, len(_CHANNELS)))
        phase = rng.uniform(0, 1, (_COUNT, 1, len(_CHANNELS)))
        waves = np.sin(2 * np.pi * (np.arange(_STEPS)[:, None] / period + phase))
        shape = (_COUNT, _STEPS, len(_CHANNELS))
        drift = rng.normal(0, 0.08, shape).cumsum(1)
        noise = rng.normal(0, 0.1, shape)
        return Arrays(waves + drift + noise, _CHANNELS)


class OwnSeries(OwnArrays):
    """Your own time series: a table in wide or long form, one long recording, a .ts file or an .npy array."""

    modality = "series"
    options = ("header", "axes")

    def save(self, given: Any, folder: Path) -> Path:
        from ..reading.in_memory import is_a_table, save_array

        return super().save(given, folder) if is_a_table(given) else save_array(given, folder)

    def arrays(self, path: Path, roles: Roles, reading: Reading) -> Arrays:
        from .series_forms import series_in

        file, *others = input_files(path, reading)
        if others:
            raise BenchmarkError(f"{path} holds several files. Give the one to read.")
        return series_in(file, roles)

    def describe(self, path: Path) -> str:
        return f"your series in {path.name}"


SENSOR_READINGS = Sensors()
SERIES_FILES = OwnSeries()


EDITS: ReadyMade = {
    "bump": lambda channel: [edit("bump", channel=channel, amplitude=amplitude) for amplitude in (-2.0, 2.0)],
    "ripple": lambda channel: [edit("ripple", channel=channel, amplitude=1.0, period=period) for period in (2, 5)],
}
RECIPE = ArrayRecipe(form="series", hidden=24, steps=900)
SENSORS = Task(
    name="sensors",
    version=1,
    description="A bump or a ripple in demo time series",
    modality="series",
    sources=("sensors",),
    trials=ready_made_trials(EDITS, RECIPE, seeds=(1, 2, 3)),
    samples=16,
)
SERIES = SENSORS.model_copy(
    update={
        "name": "series",
        "description": "A bump or a ripple in your own time series",
        "sources": ("series",),
        "own_data": True,
    }
)


_PARTS_A_CHANNEL = 16


class Series(Modality):
    """Standardised time series, (B, T, F). A feature is one channel at one step."""

    controls = ("magnitude", "change")

    def parts(self, single: Tensor, context: Context) -> Tensor:
        """Divide each channel into sixteen stretches of time, and number them."""
        _, steps, channels = single.shape
        stretches = torch.arange(steps, device=single.device) * _PARTS_A_CHANNEL // steps
        return (stretches[:, None] * channels + torch.arange(channels, device=single.device))[None]

    def window(self, inputs: Tensor, fraction: float) -> tuple[int, ...]:
        return max(round(fraction * inputs.shape[1]), 1), 1

    def probes(self) -> Mapping[str, Task]:
        return {"series": probe_of(SENSORS, 200, steps=20)}

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        from .pictures import illustrate

        assert examples.names
        return illustrate(examples.content[position], examples.names[position], examples.regions[position], heat)

    def draw(
        self, axes: Axes, examples: Examples, position: int, signed: NDArray[Any] | None = None
    ) -> tuple[float, float]:
        from .pictures import draw

        assert examples.names
        return draw(axes, examples.content[position], examples.names[position], examples.regions[position], signed)

    def read_task_file(self, content: TaskFile, file: Path) -> Task:
        return array_task(content, file, "series", EDITS, RECIPE)


TIME_SERIES = Series()
