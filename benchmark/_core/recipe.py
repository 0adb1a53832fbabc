"""The contract of a model and its training, which each modality implements."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from .context import Context
from .data import Examples
from .illustration import Illustration
from .progress import Advance
from .spec import Spec

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True)
class Training:
    """What the engine hands to `Recipe.fit`."""

    label: int
    seed: int
    advance: Advance
    """Takes the share of the work just done."""
    validate: Callable[[], float]
    """Gives the model's validation accuracy, and keeps any checkpoint that is due."""


@dataclass(frozen=True)
class Cost:
    """A rough guide, from runs on two CPU cores."""

    pass_seconds: float
    """One input, forward and backward."""
    training_passes: float
    megabytes: float


class Recipe(Spec):
    """Subclasses import torch only inside their methods, so that the cache answers without it."""

    channel_axis: ClassVar[int | None]
    """The axis of `inputs` that the engine pools."""
    most_explained: ClassVar[int] = 16
    """The most inputs in one call of a method."""

    checkpoints: tuple[float, ...] = ()
    """Validation accuracies at which the weights are kept."""

    @property
    @abstractmethod
    def description(self) -> str: ...

    @property
    @abstractmethod
    def provides(self) -> frozenset[str]:
        """What a method may require of the model."""

    @property
    @abstractmethod
    def batch_budget(self) -> int:
        """The most inputs to pass to the model at once, outside training. Methods get more on a GPU."""

    @abstractmethod
    def cost(self, data: Any) -> Cost:
        """Given the data's spec."""

    @abstractmethod
    def build(self, data: Any, label: int) -> nn.Module:
        """An untrained model, drawn from torch's global generator."""

    @abstractmethod
    def fit(self, model: nn.Module, data: Any, training: Training) -> None: ...

    @abstractmethod
    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        """A fresh, contiguous float32 batch on the model's device."""

    @abstractmethod
    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        """The modality's part of the context. The engine adds seeds, batch size and training inputs."""

    def logits(self, model: nn.Module, examples: Examples) -> Tensor:
        """Unlike `inputs`, this takes examples of differing lengths."""
        return model(self.inputs(model, examples))

    def features(self, model: nn.Module, maps: NDArray[Any], examples: Examples) -> Sequence[NDArray[Any]]:
        """Maps over the model's positions, as maps over the features that regions are made of.

        Attribution on a position that belongs to no feature is reported apart.
        """
        return list(maps)

    def positions(self, model: nn.Module, maps: Sequence[NDArray[Any]], examples: Examples) -> Sequence[NDArray[Any]]:
        """The inverse of `features`, for the oracle."""
        return maps

    def measure(self, model: nn.Module, data: Any, label: int) -> dict[str, float]:
        """Further measurements for the certificate."""
        return {}

    def caveats(self, accuracy: float, measurements: Mapping[str, float]) -> tuple[str, ...]:
        """The recipe's own aims that the model missed. They do not cost it its certificate."""
        return ()

    def portrait(self, model: nn.Module, data: Any) -> Illustration | None:
        """A picture of the trained model, for the report."""
        return None
