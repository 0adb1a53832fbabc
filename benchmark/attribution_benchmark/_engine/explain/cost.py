"""Measuring a method's cost in forward passes: its arithmetic for an input, divided by that of one forward pass.

The method runs again for this, on a few inputs and a fresh copy of the model, so no scored map or time is touched.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean

import numpy as np
import torch

from ..._base.errors import MethodError
from ..._methods.binding import Binding
from ..._store.records import Counted
from ..open_trial import OpenTrial
from .arithmetic import counting, forward_pass
from .attributor import Attributor, Explained, Explanation
from .escapes import watching

MEASURED_INPUTS = 2
_NEXT_TO_NOTHING = 0.05


class _Escaped(Exception):
    """Raised when the count cannot be trusted. Its message says why."""


def measure_cost(binding: Binding, opened: OpenTrial, indices: Sequence[int], scored: Explanation) -> Counted:
    batch_size = 1 if scored.one_at_a_time else scored.batch_size
    batches = opened.batches(indices[:MEASURED_INPUTS], batch_size)
    try:
        return _counted(binding, opened, batches, scored)
    except _Escaped as escaped:
        return Counted(passes=None, reason=str(escaped))
    except MethodError:
        return Counted(passes=None, reason="it fails while its arithmetic is being counted")


def _counted(binding: Binding, opened: OpenTrial, batches: Sequence[Sequence[int]], scored: Explanation) -> Counted:
    counts: list[int] = []

    @contextmanager
    def around_the_method() -> Iterator[None]:
        with counting(attributor.copy) as arithmetic, watching(opened.model) as escapes:
            yield
        if escapes.reason:
            raise _Escaped(escapes.reason)
        if arithmetic.unknown:
            raise _Escaped(f"no formula counts its {arithmetic.unknown}")
        counts.append(arithmetic.count)

    attributor = Attributor(binding, opened, scored.batch_size, around=around_the_method)
    units = [forward_pass(opened.model, opened.present(batch).inputs) for batch in batches]
    if not all(units):
        raise _Escaped("the model's own arithmetic cannot be counted")
    explained = [attributor.explain(batch) for batch in batches]
    fitting, *spent = counts  # the method is fitted once, before its first batch
    sizes = [len(batch) for batch in batches]
    passes_by_batch = [count / unit for count, unit in zip(spent, units, strict=True)]
    passes = fmean(passes_by_batch, weights=sizes)
    if scored.model_calls and not attributor.model_calls:
        raise _Escaped("it remembers its maps, and did not work them out again")
    seems_free = passes < _NEXT_TO_NOTHING and not fitting
    if seems_free and not binding.built_in and _minds_the_weights(binding, opened, explained[0]):
        raise _Escaped("its maps depend on the model, and no pass through it was seen")
    return Counted(
        passes=round(passes, 3),
        fit_passes=round(fitting * len(batches[0]) / units[0], 3),
        calls=attributor.model_calls / sum(sizes),
    )


def _minds_the_weights(binding: Binding, opened: OpenTrial, before: Explained) -> bool:
    """Whether the maps change when the model's weights do. The input and its target stay as they were."""
    attributor = Attributor(binding, opened, opened.batch_size)
    for weights in attributor.copy.parameters():
        weights.data = torch.roll(weights.data, 1)
    return not np.array_equal(attributor.explain(before.indices).attributions, before.attributions)
