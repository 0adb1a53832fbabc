"""The settings of collages, and of an image model that is loaded as it is."""

from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field
from torch import nn

from attribution_benchmark.data import DataSpec, LocatedSource, Progress
from attribution_benchmark.models import Cost, Pretrained

from ..interface import InspectedNetwork
from ..models.encoding import Encoding
from .data import Collages
from .networks import network_as_it_is, ready_to_explain

MARGIN = 0.3
"""In logits: by how much one piece must lead another."""


class CollageData(DataSpec):
    libraries: ClassVar = ("numpy", "pillow", "timm", "torch")

    kind: Literal["collages"] = "collages"
    revision: Literal[1] = 1
    side: int = Field(ge=16, le=1024)
    candidates: int = Field(ge=1)
    by_category: bool
    """Whether the collages of one category, such as a species, are one piece of evidence."""

    def build(self, source: LocatedSource, progress: Progress) -> Collages:
        return _collages(self, source, progress)


@lru_cache(maxsize=2)
def _collages(spec: CollageData, source: LocatedSource, progress: Progress) -> Collages:
    return Collages(source, progress, **spec.model_dump(include={"seed", "side", "candidates", "by_category"}))


class StockNetwork(InspectedNetwork, Pretrained):
    kind: Literal["stock-network"] = "stock-network"
    title: str
    weights: str | None
    """The companion source that holds them, unless the network comes with its own."""
    identity: str
    classes: int
    asked_classes: int | None = None
    """The number of classes to give a factory that asks for it, and has no checkpoint."""
    resolution: int
    takes_channels_last: bool
    notes: tuple[str, ...] = ()
    given: Any = Field(None, exclude=True, repr=False)
    """A module from Python."""

    @property
    def description(self) -> str:
        return self.title

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self.notes, *super().remarks)

    @property
    def batch_budget(self) -> int:
        return max(min(8 * 224**2 // self.resolution**2, 50), 2)

    def cost(self, data: DataSpec) -> Cost:
        return Cost(1.5e-6 * self.resolution**2, 0, 0)

    def encoding(self) -> Encoding:
        return Encoding(self.mean, self.std, self.takes_channels_last)

    def fingerprint(self) -> str:
        return self.identity

    def load(self, data: Collages) -> nn.Module:
        weights = data.source.companion(self.weights).path if self.weights else None
        return self.loaded_from(weights)

    def loaded_from(self, weights: Path | None) -> nn.Module:
        network = network_as_it_is(self.name if self.given is None else self.given, weights, self.asked_classes)
        model = self.wrapped(network, self.classes)
        model.accepts_channels_last = self.takes_channels_last  # type: ignore[assignment]
        return ready_to_explain(model, self.resolution)
