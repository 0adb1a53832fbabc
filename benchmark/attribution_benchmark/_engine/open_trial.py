"""What a method is run on, and the inputs and context that it gets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .._base.files import derive_seed
from .._contracts.examples import Examples, ModifiedData, chunks
from .._contracts.illustration import Illustration
from .._contracts.method import Context
from .._contracts.modality import Modality
from .._contracts.task import Trial
from .runtime import full_precision

BACKGROUND_SIZE = 100
_GPU_BATCH_FACTOR = 8


@dataclass(frozen=True)
class Presented:
    """Some held-out inputs as a method gets them, with the ground truth that it does not."""

    indices: Sequence[int]
    examples: Examples
    inputs: Tensor
    target: Tensor
    seeds: tuple[int, ...]


@dataclass(frozen=True)
class OpenTrial:
    """A trial with its data built and its model loaded."""

    trial: Trial
    modality: Modality
    data: ModifiedData
    model: nn.Module
    targets: Mapping[int, int] = field(default_factory=dict)
    """By index. Another copy of the data could tip a close prediction, and a board explains one class throughout."""

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    @property
    def batch_size(self) -> int:
        """The budget that a method starts with. On a GPU there is room for the samples of several inputs."""
        return self.trial.recipe.batch_budget * (_GPU_BATCH_FACTOR if self.device.type == "cuda" else 1)

    def batches(self, indices: Sequence[int], batch_size: int) -> list[Sequence[int]]:
        return chunks(indices, min(batch_size, self.trial.recipe.most_explained))

    def present(self, indices: Sequence[int], *, swapped: bool = False) -> Presented:
        examples = self.data.examples("test", indices, self.trial.labelling, swapped=swapped)
        inputs = self.trial.recipe.inputs(self.model, examples).detach()
        with torch.no_grad(), full_precision():
            target = self.model(inputs).argmax(1)
        if self.targets and not swapped:
            target = target.new_tensor([self.targets.get(*pair) for pair in zip(indices, target.tolist(), strict=True)])
        # Seeds come from the data, not the labelling, so that twins get the same ones.
        seeds = tuple(derive_seed("sample", self.trial.data.seed, index) for index in indices)
        return Presented(indices, examples, inputs, target, seeds)

    def context(self, model: nn.Module, examples: Examples, seeds: tuple[int, ...], batch_size: int) -> Context:
        """`model` is the copy that the method works on."""
        with torch.no_grad():
            context = self.trial.recipe.context(model, examples, self._background)
        train = _Repeatable(lambda: self._training_inputs(batch_size))
        return replace(context, seeds=seeds, batch_size=batch_size, train=train, modality=self.modality)

    def illustrate(self, index: int, heat: NDArray[Any] | None) -> Illustration:
        return illustrate(self.trial, self.modality, self.data, self.model, index, heat)

    @cached_property
    def _background(self) -> Examples:
        size = min(BACKGROUND_SIZE, self.data.size("validation"))
        return self.data.examples("validation", range(size), self.trial.labelling)

    def _training_inputs(self, batch_size: int) -> Iterator[Tensor]:
        for indices in self.batches(range(self.data.size("train")), batch_size):
            examples = self.data.examples("train", indices, self.trial.labelling)
            yield self.trial.recipe.inputs(self.model, examples).detach()


def illustrate(
    trial: Trial, modality: Modality, data: ModifiedData, model: nn.Module | None, index: int, heat: NDArray[Any] | None
) -> Illustration:
    """One held-out input, with whatever its recipe can say of its truth."""
    examples, caption = annotated(trial, data, model, index)
    drawn = modality.illustrate(examples, 0, heat)
    return drawn if caption is None else drawn.model_copy(update={"caption": caption})


def annotated(trial: Trial, data: ModifiedData, model: nn.Module | None, index: int) -> tuple[Examples, str | None]:
    """One held-out input with its recipe's tags, and the recipe's caption."""
    examples = data.examples("test", [index], trial.labelling)
    with torch.no_grad(), full_precision():
        annotation = trial.recipe.annotate(model, data, trial.labelling, index)
    return (examples, None) if annotation is None else (replace(examples, tags=[annotation.tags]), annotation.caption)


@dataclass(frozen=True)
class _Repeatable:
    _iterate: Callable[[], Iterator[Tensor]]

    def __iter__(self) -> Iterator[Tensor]:
        return self._iterate()
