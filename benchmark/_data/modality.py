"""The contract of a modality: a kind of input."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core import registry
from .._core.context import InputForm
from .._core.data import Examples
from .._core.illustration import Illustration
from .._core.task import Task
from .feature_bars import draw_bars
from .task_file import TaskFile

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import NDArray


class Modality(InputForm):
    """A kind of input. A package registers an instance under `attribution_benchmark.modalities`.

    Every member has a default that suits a row of features. The docstring's first line is what
    `benchmark list` prints. Import torch only inside the methods, so that the cache answers without it.
    """

    controls: tuple[str, ...] = ()
    """The registered controls that run on its tasks, beside those whose role is "chance" or "truth"."""

    def probes(self) -> Mapping[str, Task]:
        """Give the tasks on which `benchmark check` tries a method, by name. Each has one tiny trial."""
        return {}

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        """Draw one of `examples` with its region, and with a map over its features if one is given."""
        region = examples.regions[position]
        names = examples.names[position] if examples.names else [str(at) for at in range(region.size)]
        tags = examples.tags[position] if examples.tags else None
        return Illustration.of_tokens(names, region, examples.noncorrelating_at(position), heat, tags)

    def draw(
        self, axes: Axes, examples: Examples, position: int, signed: NDArray[Any] | None = None
    ) -> tuple[float, float]:
        """Draw one panel of `benchmark compare` on bare matplotlib `axes`, and give its width and height in inches.

        `signed` is a map over the input's features, from -1 to 1, for the colours of `RdBu_r`. Without it, the panel
        shows the input. The region gets a solid outline, and the non-correlating one a dashed outline. If
        `illustrate` makes pictures and this is not overridden, the panel is its picture, which has no signs.
        """
        from matplotlib.image import imread

        drawn = self.illustrate(examples, position, None if signed is None else abs(signed))
        if not drawn.pictures:
            return draw_bars(axes, drawn.tokens, signed)
        axes.imshow(picture := imread(io.BytesIO(drawn.pictures[-1])))
        return 2, 2 * picture.shape[0] / picture.shape[1]

    def read_task_file(self, content: TaskFile, file: Path) -> Task | None:
        """Build the task that a user's TOML `file` describes. None means that this modality takes none."""
        return None


def modality_named(name: str) -> Modality:
    return registry.load("modality", name)


def all_probes() -> dict[str, Task]:
    modalities = map(modality_named, sorted(registry.entries("modality")))
    return {name: probe for modality in modalities for name, probe in modality.probes().items()}
