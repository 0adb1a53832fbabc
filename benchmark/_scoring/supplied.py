"""Maps that were made elsewhere, checked as a method's are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._core.errors import BenchmarkError, MethodError
from .attribute import Explained, Explanation
from .maps import as_array, pooled
from .subject import Subject


def as_explanation(subject: Subject, indices: Sequence[int], maps: Sequence[Any], name: str) -> Explanation:
    """`maps` has an array for each of `indices`. In an error, `name` is followed by the array's position."""
    by_index = {index: (at, each) for at, (index, each) in enumerate(zip(indices, maps, strict=True))}
    axis, batches = subject.modality.channel_axis, []
    for some in subject.batches(indices, subject.batch_size):
        batch = subject.present(some)
        shape, targets = tuple(batch.inputs.shape[1:]), batch.target.tolist()
        for place, index in enumerate(some):
            position, given = by_index[index]
            try:
                attributions = _as_batch(given, shape, axis)
            except MethodError as error:
                raise BenchmarkError(f"{name}{position} {str(error).replace('it returned', 'has')}.") from error
            examples = subject.data.examples("test", [index], subject.trial.labelling)
            boolean = given.dtype in (torch.bool, bool)
            batches.append(Explained([index], examples, [targets[place]], attributions, boolean))
    return Explanation(batches)


def _as_batch(given: Any, shape: tuple[int, ...], channel_axis: int | None) -> Any:
    """One input's map as a batch of one. It may come as that already."""
    if isinstance(given, np.ndarray | torch.Tensor) and given.ndim == len(shape) + 1 and len(given) == 1:
        given = given[0]
    inner_axis = None if channel_axis is None else channel_axis - 1
    attributions = as_array(given, shape, inner_axis)[None]
    pooled(attributions, channel_axis)  # raises if the values are too large
    return attributions
