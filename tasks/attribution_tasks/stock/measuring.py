"""Running models on every subset of an input's parts."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Examples, ModifiedData, Progress
from attribution_benchmark.models import chunks
from attribution_benchmark.truth import TrialModel

from ..shared.shapley import shapley_values, subsets

_DECIMALS = 4


class PartedData(ModifiedData, Protocol):
    """Each of its examples has a mask for each part, as `marks` in its `truth`."""

    progress: Progress

    def with_only(self, index: int, kept: NDArray[np.bool_]) -> Examples:
        """A version of one "test" input for each row, in which the other parts were never there."""

    def unit(self, index: int) -> str:
        """Inputs that share this are one piece of evidence."""


def measure(
    data: PartedData, index: int, twins: Sequence[TrialModel], margins: Sequence[float], *, by_size: bool
) -> list[dict[str, Any]] | None:
    """For each twin, the input's target, its parts' values and the pairs that count. None if no pair does."""
    whole = data.examples("test", [index], 0)
    target = int(sum(twin.logits(whole)[0].double().log_softmax(0) for twin in twins).argmax())  # type: ignore[union-attr]
    values: list[list[NDArray[Any]]] = [[] for _ in twins]
    counting: Any = True
    for absent in (values_by_removal, values_by_baseline):
        for at, (twin, margin) in enumerate(zip(twins, margins, strict=True)):
            values[at].append(found := absent(data, index, twin, target))
            ahead = leads(abs(found) if by_size else found, margin)
            counting = counting & (ahead.T if at else ahead)
            if not counting.any():
                return None
    shapley = [np.array(each).tolist() for each in values]
    return [
        {"target": target, "shapley": shapley[at], "pairs": np.argwhere(counting.T if at else counting).tolist()}
        | ({"rival": shapley[1 - at]} if len(twins) > 1 else {})
        for at in range(len(twins))
    ]


def values_by_removal(data: PartedData, index: int, twin: TrialModel, target: int) -> NDArray[Any]:
    kept = subsets(len(_marks(data.examples("test", [index], 0))))
    batches = (data.with_only(index, kept[list(some)]) for some in chunks(range(len(kept)), twin.recipe.batch_budget))
    return _values(torch.cat([twin.logits(batch) for batch in batches]), target)


@torch.no_grad()
def values_by_baseline(data: PartedData, index: int, twin: TrialModel, target: int) -> NDArray[Any]:
    """An absent part is replaced as methods replace it."""
    recipe, module, whole = twin.recipe, twin.module, data.examples("test", [index], 0)
    inputs, baseline = recipe.inputs(module, whole), recipe.context(module, whole, whole).baseline
    marks = np.array([recipe.positions(module, [mark], whole)[0] for mark in _marks(whole)]) > 0
    hidden = torch.from_numpy(np.tensordot(~subsets(len(marks)), marks, 1)).to(inputs.device)
    hidden = hidden.unsqueeze(1 if inputs.ndim == 4 else 2)  # an image's channels, or the width of a text's vectors
    quick = getattr(module, "accepts_channels_last", False)
    layout = torch.channels_last if quick else torch.contiguous_format
    batches = (torch.where(some, baseline, inputs) for some in hidden.split(recipe.batch_budget))
    return _values(torch.cat([module(batch.contiguous(memory_format=layout)) for batch in batches]), target)


def spread(data: PartedData, twin: TrialModel) -> float:
    """The standard deviation, over the background, of a class's lead over the others."""
    logits = twin.logits(data.examples("validation", range(data.size("validation")), 0)).double()
    return max(round(float((logits - logits.mean(1, keepdim=True)).std(0).mean()), _DECIMALS), 10.0**-_DECIMALS * 100)


def _marks(examples: Examples) -> NDArray[Any]:
    assert examples.truth is not None
    return examples.truth[0]["marks"]


def _values(logits: torch.Tensor, target: int) -> NDArray[Any]:
    if not logits.isfinite().all():
        raise BenchmarkError("The model returned values that are not finite, for an input that lacks some parts.")
    return shapley_values(logits[:, target].cpu().double().numpy()).round(_DECIMALS)


def leads(amounts: NDArray[Any], margin: float) -> NDArray[np.bool_]:
    """Entry (i, j) says whether part i is ahead of part j by the margin."""
    return amounts[:, None] - amounts >= margin
