"""The settings of collages, and of an image model that is loaded as it is."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field
from torch import Tensor, nn

from attribution_benchmark import Context
from attribution_benchmark.data import DataSpec, Examples, LocatedSource, Progress
from attribution_benchmark.models import Cost, Pretrained

from ..interface import InspectedNetwork
from ..models.encoding import Colour, Encoding, as_grey
from .data import Collages
from .networks import network_as_it_is, ready_to_explain


class CollageData(DataSpec):
    libraries: ClassVar = ("numpy", "pillow", "timm", "torch")

    kind: Literal["collages"] = "collages"
    revision: Literal[1] = 1
    side: int = Field(ge=16, le=1024)
    pieces: Literal[5, 12] = Field(default=5, exclude_if=lambda pieces: pieces == 5)  # released specs have no such key
    candidates: int = Field(ge=1)
    by_category: bool
    """Whether the collages of one category, such as a species, are one piece of evidence."""
    note: str | None = Field(default=None, exclude=True)
    """What the run prints and results do not keep, such as the names of a user's classes."""

    def build(self, source: LocatedSource, progress: Progress) -> Collages:
        if self.note:
            progress.note_once(self.note)
        return _collages(self, source, progress)


@lru_cache(maxsize=2)
def _collages(spec: CollageData, source: LocatedSource, progress: Progress) -> Collages:
    return Collages(
        source,
        progress,
        seed=spec.seed,
        side=spec.side,
        pieces=spec.pieces,
        candidates=spec.candidates,
        by_category=spec.by_category,
    )


class StockNetwork(InspectedNetwork, Pretrained):
    kind: Literal["stock-network"] = "stock-network"
    title: str
    weights: str | None
    """The companion source that holds them, unless the network comes with its own."""
    identity: str
    classes: int
    asked_classes: int | None = None
    """The number of classes to give a factory that asks for it, and has no checkpoint."""
    weights_key: str | None = None
    """Which of a checkpoint's sets of weights is loaded."""
    resolution: int
    baseline: Colour | None = None
    """The colour of an absent pixel, from 0 to 1. None is the mean of the normalisation."""
    takes_channels_last: bool
    notes: tuple[str, ...] = ()
    given: Any = Field(None, exclude=True, repr=False)
    """A module from Python."""

    @property
    def description(self) -> str:
        return self.title

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self.notes, *(f"On {self.title}, {remark}" for remark in super().remarks))

    @property
    def batch_budget(self) -> int:
        return max(min(8 * 224**2 // self.resolution**2, 50), 2)

    def cost(self, data: DataSpec) -> Cost:
        return Cost(1.5e-6 * self.resolution**2, 0, 0)

    def encoding(self) -> Encoding:
        return Encoding(self.mean, self.std, self.takes_channels_last)

    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        if self.one_channel:
            examples = replace(examples, content=as_grey(examples.content))
        return super().inputs(model, examples)

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        context = super().context(model, examples, background)
        if self.baseline is None:
            return context
        assert context.mean is not None and context.std is not None
        colour = context.mean.new_tensor(self.baseline)[:, None, None]
        return replace(context, baseline=context.baseline + (colour - context.mean) / context.std)

    def fingerprint(self) -> str:
        return self.identity

    def load(self, data: Collages) -> nn.Module:
        weights = data.source.companion(self.weights).path if self.weights else None
        return self.loaded_from(weights)

    def as_it_is(self, weights: Path | None) -> nn.Module:
        """Load the network as its user has it, with nothing adapted."""
        name = self.name if self.given is None else self.given
        return network_as_it_is(name, weights, self.asked_classes, self.weights_key).network

    def loaded_from(self, weights: Path | None) -> nn.Module:
        model = self.wrapped(self.as_it_is(weights), self.classes)
        model.accepts_channels_last = self.takes_channels_last  # type: ignore[assignment]
        return ready_to_explain(model, self.resolution)
