"""Calling a method on a trial's inputs, by the plugin contract."""

import copy
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .._core.context import Context
from .._core.data import Examples, ModifiedData, chunks
from .._core.digests import derive_seed
from .._core.task import Trial
from .._methods.binding import Binding
from .._methods.faults import blamed_on_the_method
from .._training.runtime import full_precision, seeded
from .maps import as_array

BACKGROUND_SIZE = 100


@dataclass(frozen=True)
class Explained:
    indices: Sequence[int]
    examples: Examples
    targets: list[int]
    attributions: NDArray[np.float64]
    boolean: bool


class Attributor:
    """One method on one model. The method works on a copy; predictions come from the original."""

    def __init__(
        self, binding: Binding, trial: Trial, data: ModifiedData, model: nn.Module, batch_size: int, *, oracle: bool
    ) -> None:
        self.seconds = self.fit_seconds = 0.0
        self.copy = copy.deepcopy(model)
        self._binding, self._trial, self._data, self._model = binding, trial, data, model
        self._batch_size, self._oracle = batch_size, oracle
        self._device = next(model.parameters()).device
        self._explain: Any = None
        # The hook must not hold `self`: the copy would then stay in memory until a rare full collection.
        passed = self._passed = list[int]()
        # Logits are counted, not arguments: Captum's DeepLift passes tuples, and joins them in a hook of its own.
        self.copy.register_forward_hook(lambda module, given, logits: passed.append(len(logits)))

    @property
    def model_calls(self) -> int:
        return sum(self._passed)

    def explain(self, indices: Sequence[int], *, swapped: bool = False, target: int | None = None) -> Explained:
        """The keywords are for `benchmark check`, which changes one thing at a time."""
        recipe = self._trial.recipe
        examples = self._data.examples("test", indices, self._trial.label, swapped=swapped)
        inputs = recipe.inputs(self._model, examples).detach()
        with torch.no_grad(), full_precision():
            targets = self._model(inputs).argmax(1)
        if target is not None:
            targets.fill_(target)
        if self._explain is None:
            self._fit()
        # Seeds come from the data, not the label, so that twins get the same ones.
        seeds = tuple(derive_seed("sample", self._trial.data.seed, index) for index in indices)
        context = self._context(examples, seeds)
        told = {"region": recipe.positions(self._model, examples.regions, examples)} if self._oracle else {}
        with self._method_runs(derive_seed(seeds)):
            started = time.perf_counter()
            returned = self._explain(self.copy, inputs.clone(), targets.clone(), context, **told)
            attributions = as_array(returned, tuple(inputs.shape), recipe.channel_axis)
            self.seconds += time.perf_counter() - started
        return Explained(indices, examples, targets.tolist(), attributions, returned.dtype in (torch.bool, bool))

    def _fit(self) -> None:
        seed = derive_seed("fit", self._trial.data.seed)
        context = self._context(self._data.examples("validation", [0], self._trial.label), (seed,))
        with self._method_runs(seed):
            started = time.perf_counter()
            self._explain = self._binding.start(self.copy, context)
            self.fit_seconds = time.perf_counter() - started
        self._passed.clear()

    @cached_property
    def _background(self) -> Examples:
        size = min(BACKGROUND_SIZE, self._data.size("validation"))
        return self._data.examples("validation", range(size), self._trial.label)

    def _context(self, examples: Examples, seeds: tuple[int, ...]) -> Context | None:
        if not self._binding.takes_context:  # a background costs more than many a method
            return None
        with torch.no_grad():
            context = self._trial.recipe.context(self.copy, examples, self._background)
        return replace(context, seeds=seeds, batch_size=self._batch_size, train=_Repeatable(self._training_inputs))

    def _training_inputs(self) -> Iterator[Tensor]:
        recipe = self._trial.recipe
        for indices in chunks(range(self._data.size("train")), min(self._batch_size, recipe.most_explained)):
            yield recipe.inputs(self._model, self._data.examples("train", indices, self._trial.label)).detach()

    @contextmanager
    def _method_runs(self, seed: int) -> Iterator[None]:
        # What a method prints must not end up among the tables.
        with blamed_on_the_method(), redirect_stdout(sys.stderr), seeded(seed, self._device), full_precision():
            yield


@dataclass(frozen=True)
class _Repeatable:
    _iterate: Any

    def __iter__(self) -> Iterator[Tensor]:
        return self._iterate()
