"""The image modality."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from numpy.typing import NDArray
from skimage.segmentation import quickshift
from torch import Tensor

from attribution_benchmark import Context
from attribution_benchmark.data import Examples, Illustration
from attribution_benchmark.protocol import GivenModel, Modality, Task, TaskFile

from ..shared.probes import probe_of
from .catalogue import PHOTOS
from .collages.own import collage_task_for
from .small_vit import SmallViT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIME_SIDE = 224
_LIME_KERNEL = 4


class Images(Modality):
    """Normalised RGB images, (B, 3, H, W). A feature is a pixel."""

    channel_axis = 1
    controls = ("edges", "center", "mean-gradient", "activation", "blurred-gradient", "quadrants")

    def parts(self, single: Tensor, context: Context) -> Tensor:
        """Return superpixels. LIME's own settings give only 3 to 5 at 64 px, so they scale with the side."""
        assert context.mean is not None and context.std is not None
        rgb = (single[0] * context.std + context.mean).clamp(0, 1)
        image = rgb.permute(1, 2, 0).cpu().double().numpy()
        scale = len(image) / _LIME_SIDE
        numbers = quickshift(image, ratio=0.2, kernel_size=max(_LIME_KERNEL * scale, 1), max_dist=200 * scale, rng=0)
        _, consecutive = torch.from_numpy(numbers).unique(return_inverse=True)
        return consecutive.to(single.device)[None, None]

    def window(self, inputs: Tensor, fraction: float) -> tuple[int, ...]:
        side = max(round(fraction * inputs.shape[-1]), 1)
        return inputs.shape[1], side, side

    def switched_off(self, context: Context) -> Tensor:
        """Return a black image, normalised as the inputs are."""
        assert context.mean is not None and context.std is not None
        return (-context.mean / context.std).expand_as(context.baseline[:1])

    def probes(self) -> Mapping[str, Task]:
        transformer = SmallViT(steps=10, random_head=True)
        return {"image": probe_of(PHOTOS, 64, steps=10), "image-vit": probe_of(PHOTOS, 64, transformer)}

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        from .pictures import heat_colours, illustrate

        return illustrate(examples, position, None if heat is None else heat_colours(heat))

    def illustrate_signed(self, examples: Examples, position: int, signed: NDArray[Any]) -> Illustration:
        from .pictures import illustrate, signed_colours

        return illustrate(examples, position, signed_colours(signed))

    def draw(
        self, axes: Axes, examples: Examples, position: int, signed: NDArray[Any] | None = None
    ) -> tuple[float, float]:
        from .pictures import draw

        return draw(axes, examples, position, signed)

    def read_task_file(self, content: TaskFile, file: Path) -> Task:
        from .task_file import image_task

        return image_task(content, file)

    def task_for_model(self, given: GivenModel) -> Task:
        return collage_task_for(given)


IMAGES = Images()
