"""Calling a method on a trial's inputs, by the plugin contract."""

import copy
import gc
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._code.faults import blamed_on_the_method
from .._core.context import Context
from .._core.data import Examples
from .._core.digests import derive_seed
from .._core.errors import MethodError
from .._core.progress import Advance
from .._methods.binding import Binding
from .._training.precision import full_precision
from .._training.runtime import seeded
from .calls import count_calls
from .maps import as_array
from .subject import Subject


@dataclass(frozen=True)
class Explained:
    indices: Sequence[int]
    examples: Examples
    targets: list[int]
    attributions: NDArray[np.float64]
    boolean: bool


@dataclass(frozen=True)
class Explanation:
    """All of a trial's batches, with what they cost."""

    batches: Sequence[Explained]
    seconds: float = 0
    fit_seconds: float = 0
    model_calls: int = 0


def explain_all(binding: Binding, subject: Subject, indices: Sequence[int], advance: Advance) -> Explanation:
    """If the GPU's memory runs out, start again at half the batch."""
    batch_size = subject.batch_size
    attributor: Attributor | None
    while True:
        try:
            attributor, batches = Attributor(binding, subject, batch_size), []
            for batch in subject.batches(indices, batch_size):
                batches.append(attributor.explain(batch))
                advance(len(batch))
            return Explanation(batches, attributor.seconds, attributor.fit_seconds, attributor.model_calls)
        except MethodError as error:
            if not isinstance(error.__cause__, torch.OutOfMemoryError) or batch_size == 1:
                raise
        attributor = None
        batch_size //= 2
        gc.collect()  # the failed attempt's frames are in a cycle, and hold its tensors
        torch.cuda.empty_cache()


class Attributor:
    """One method on one model. The method works on a copy; predictions come from the original."""

    def __init__(self, binding: Binding, subject: Subject, batch_size: int) -> None:
        self.seconds = self.fit_seconds = 0.0
        self.copy = copy.deepcopy(subject.model)
        self._binding, self._subject, self._batch_size = binding, subject, batch_size
        self._explain: Any = None
        self._first = subject.data.examples("validation", [0], subject.trial.labelling)
        with full_precision():
            self._passed = count_calls(self.copy, subject.trial.recipe.inputs(subject.model, self._first))

    @property
    def model_calls(self) -> int:
        return sum(self._passed)

    def explain(self, indices: Sequence[int], *, swapped: bool = False, target: int | None = None) -> Explained:
        """The keywords are for `benchmark check`, which changes one thing at a time."""
        subject = self._subject
        batch = subject.present(indices, swapped=swapped)
        if target is not None:
            batch.target.fill_(target)
        if self._explain is None:
            self._fit()
        context = self._context(batch.examples, batch.seeds)
        told = {}
        if self._binding.told_the_truth:
            answer = batch.examples.ideal or batch.examples.regions
            told["region"] = subject.trial.recipe.positions(subject.model, answer, batch.examples)
        with self._method_runs(derive_seed(batch.seeds)):
            started = time.perf_counter()
            returned = self._explain(self.copy, batch.inputs.clone(), batch.target.clone(), context, **told)
            attributions = as_array(returned, tuple(batch.inputs.shape), subject.modality.channel_axis)
            self.seconds += time.perf_counter() - started
        boolean = returned.dtype in (torch.bool, bool)
        return Explained(indices, batch.examples, batch.target.tolist(), attributions, boolean)

    def _fit(self) -> None:
        trial = self._subject.trial
        seed = derive_seed("fit", trial.data.seed)
        context = self._context(self._first, (seed,))
        with self._method_runs(seed):
            started = time.perf_counter()
            self._explain = self._binding.start(self.copy, context)
            self.fit_seconds = time.perf_counter() - started
        self._passed.clear()

    def _context(self, examples: Examples, seeds: tuple[int, ...]) -> Context | None:
        if not self._binding.takes_context:  # a background costs more than many a method
            return None
        return self._subject.context(self.copy, examples, seeds, self._batch_size)

    @contextmanager
    def _method_runs(self, seed: int) -> Iterator[None]:
        # What a method prints must not end up among the tables.
        with blamed_on_the_method(), redirect_stdout(sys.stderr), seeded(seed, self._subject.device), full_precision():
            yield
