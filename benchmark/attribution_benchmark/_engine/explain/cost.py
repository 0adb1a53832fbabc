"""Measuring a method's cost in passes: its arithmetic for an input, over that of one forward pass of the input.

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
    """Its message says why the count cannot be trusted."""


def measure_cost(binding: Binding, opened: OpenTrial, indices: Sequence[int], scored: Explanation) -> Counted:
    batches = opened.batches(indices[:MEASURED_INPUTS], 1 if scored.one_at_a_time else scored.batch_size)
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
        if reason := escapes.reason or (arithmetic.unknown and f"no formula counts its {arithmetic.unknown}"):
            raise _Escaped(reason)
        counts.append(arithmetic.count)

    attributor = Attributor(binding, opened, scored.batch_size, around=around_the_method)
    units = [forward_pass(opened.model, opened.present(batch).inputs) for batch in batches]
    if not all(units):
        raise _Escaped("the model's own arithmetic cannot be counted")
    explained = [attributor.explain(batch) for batch in batches]
    fitting, *spent = counts
    passes = fmean([count / unit for count, unit in zip(spent, units, strict=True)], list(map(len, batches)))
    if scored.model_calls and not attributor.model_calls:
        raise _Escaped("it remembers its maps, and did not work them out again")
    if (
        passes < _NEXT_TO_NOTHING
        and not fitting
        and not binding.built_in
        and _minds_the_weights(binding, opened, explained[0])
    ):
        raise _Escaped("its maps depend on the model, and no pass through it was seen")
    return Counted(
        passes=round(passes, 3),
        fit_passes=round(fitting * len(batches[0]) / units[0], 3),
        calls=attributor.model_calls / sum(map(len, batches)),
    )


def _minds_the_weights(binding: Binding, opened: OpenTrial, before: Explained) -> bool:
    """The input and its target stay as they were."""
    attributor = Attributor(binding, opened, opened.batch_size)
    for weights in attributor.copy.parameters():
        weights.data = torch.roll(weights.data, 1)
    return not np.array_equal(attributor.explain(before.indices).attributions, before.attributions)
