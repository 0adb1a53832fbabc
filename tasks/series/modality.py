"""The modality of time series."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attribution_benchmark import Context
from attribution_benchmark.data import Examples, Illustration
from attribution_benchmark.protocol import Modality, Task, TaskFile

from ..numeric.task_file import array_task
from ..probing import probe_of
from .catalogue import EDITS, RECIPE, SENSORS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import NDArray
    from torch import Tensor

_PARTS_A_CHANNEL = 16


class Series(Modality):
    """Standardised time series, (B, T, F). A feature is one channel at one step."""

    controls = ("magnitude", "change")

    def parts(self, single: Tensor, context: Context) -> Tensor:
        """Each channel in sixteen stretches."""
        import torch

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


SERIES = Series()
