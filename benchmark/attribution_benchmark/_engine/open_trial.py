"""A trial with its data built and its model loaded: the inputs and the context that a method gets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .._base.errors import BenchmarkError
from .._base.files import derive_seed
from .._contracts.examples import Examples, ModifiedData, chunks
from .._contracts.illustration import Illustration
from .._contracts.method import Context
from .._contracts.modality import Modality
from .._contracts.task import Trial, truth_of
from .._contracts.truth import Answer
from .devices import full_precision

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
    trial: Trial
    modality: Modality
    data: ModifiedData
    model: nn.Module
    answers: Mapping[int, Answer] = field(default_factory=dict)
    """By index. An input that has none is explained for its predicted class, against the data's own region."""
    sibling: "OpenTrial | None" = None
    """Another head on the same backbone, whose background inputs are the same."""
    _annotated: dict[int, tuple[Examples, str | None]] = field(default_factory=dict, init=False, compare=False)
    """A cache, by index. A truth may run the model to write its tags, and each picture of an input needs them."""

    def for_head(self, trial: Trial, model: nn.Module, answers: Mapping[int, Answer]) -> "OpenTrial":
        return OpenTrial(trial, self.modality, self.data, model, answers, sibling=self)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    @property
    def batch_size(self) -> int:
        """The batch size that a method starts with. On a GPU there is room for the samples of several inputs."""
        factor = _GPU_BATCH_FACTOR if self.device.type == "cuda" else 1
        return self.trial.recipe.batch_budget * factor

    def batches(self, indices: Sequence[int], batch_size: int) -> list[Sequence[int]]:
        return chunks(indices, min(batch_size, self.trial.recipe.most_explained))

    def examples(self, indices: Sequence[int]) -> Examples:
        """Return some held-out inputs, with the arrays that their maps are scored against."""
        examples = self.data.examples("test", indices, self.trial.labelling)
        if not self.answers:
            return examples
        examples = truth_of(self.trial).reveal(examples, [self.answers[index].values for index in indices])
        if len(examples.regions) != len(indices):
            raise BenchmarkError("Each input needs a region. The data must give `regions`, or the truth's `reveal`.")
        return examples

    def annotated(self, index: int) -> tuple[Examples, str | None]:
        """Return one held-out input with its truth's tags, and its truth's caption."""
        if index not in self._annotated:
            self._annotated[index] = annotated(self.trial, self.data, self.model, self.examples([index]), index)
        return self._annotated[index]

    def present(self, indices: Sequence[int], *, swapped: bool = False) -> Presented:
        if swapped:
            examples = self.data.examples("test", indices, self.trial.labelling, swapped=True)
        else:
            examples = self.examples(indices)
        inputs = self.trial.recipe.inputs(self.model, examples).detach()
        if self.answers and not swapped:
            target = torch.tensor([self.answers[index].target for index in indices], device=inputs.device)
        else:
            with torch.no_grad(), full_precision():
                target = self.model(inputs).argmax(1)
        # Seeds come from the data, not the labelling, so that twins get the same ones.
        seeds = tuple(derive_seed("sample", self.trial.data.seed, index) for index in indices)
        return Presented(indices, examples, inputs, target, seeds)

    def context(self, model: nn.Module, examples: Examples, seeds: tuple[int, ...], batch_size: int) -> Context:
        """Build the context that a method gets for these inputs. `model` is the copy that the method works on."""
        with torch.no_grad():
            context = self.trial.recipe.context(model, examples, self._background)
        train = _Repeatable(lambda: self._training_inputs(batch_size))
        return replace(context, seeds=seeds, batch_size=batch_size, train=train, modality=self.modality)

    def illustrate(self, index: int, heat: NDArray[Any] | None) -> Illustration:
        return illustrate(self.modality, *self.annotated(index), heat)

    @cached_property
    def _background(self) -> Examples:
        if self.sibling:
            return self.sibling._background
        size = min(BACKGROUND_SIZE, self.data.size("validation"))
        return self.data.examples("validation", range(size), self.trial.labelling)

    def _training_inputs(self, batch_size: int) -> Iterator[Tensor]:
        for indices in self.batches(range(self.data.size("train")), batch_size):
            examples = self.data.examples("train", indices, self.trial.labelling)
            yield self.trial.recipe.inputs(self.model, examples).detach()


def illustrate(modality: Modality, examples: Examples, caption: str | None, heat: NDArray[Any] | None) -> Illustration:
    drawn = modality.illustrate(examples, 0, heat)
    return drawn if caption is None else drawn.model_copy(update={"caption": caption})


def annotated(
    trial: Trial, data: ModifiedData, model: nn.Module | None, examples: Examples, index: int
) -> tuple[Examples, str | None]:
    with torch.no_grad(), full_precision():
        annotation = truth_of(trial).annotate(trial.recipe, model, data, trial.labelling, index)
    if annotation is None:
        return examples, None
    tags = [annotation.tags] if annotation.tags else examples.tags
    return replace(examples, tags=tags), annotation.caption


@dataclass(frozen=True)
class _Repeatable:
    _iterate: Callable[[], Iterator[Tensor]]

    def __iter__(self) -> Iterator[Tensor]:
        return self._iterate()
