"""Scoring one method on one trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from .._core.data import ModifiedData, chunks
from .._core.errors import MethodError
from .._core.progress import Advance
from .._core.records import Case, SampleScore, TrialScores
from .._core.store import Scored
from .._core.task import Trial
from .._methods.binding import Binding
from .._training.runtime import device_name
from .attribute import Attributor, Explained
from .maps import pooled
from .metrics import measure

_GPU_BATCH_FACTOR = 8


def first_batch_size(trial: Trial, device: torch.device) -> int:
    """On a GPU, room for the samples of several inputs in one pass."""
    return trial.recipe.batch_budget * (_GPU_BATCH_FACTOR if device.type == "cuda" else 1)


@dataclass(frozen=True)
class Scorer:
    binding: Binding
    trial: Trial
    data: ModifiedData
    model: nn.Module
    oracle: bool
    illustrated: bool

    def score(self, indices: Sequence[int], advance: Advance) -> tuple[Scored, dict[int, NDArray[Any]]]:
        """The scores, and each input's map. If the GPU's memory runs out, start again at half the batch."""
        batch_size = first_batch_size(self.trial, next(self.model.parameters()).device)
        while True:
            try:
                return self._score(indices, batch_size, advance)
            except MethodError as error:
                if not isinstance(error.__cause__, torch.OutOfMemoryError) or batch_size == 1:
                    raise
            batch_size //= 2
            torch.cuda.empty_cache()

    def _score(
        self, indices: Sequence[int], batch_size: int, advance: Advance
    ) -> tuple[Scored, dict[int, NDArray[Any]]]:
        recipe = self.trial.recipe
        attributor = Attributor(self.binding, self.trial, self.data, self.model, batch_size, oracle=self.oracle)
        samples, maps = [], {}
        for batch in chunks(indices, min(batch_size, recipe.most_explained)):
            explained = attributor.explain(batch)
            for sample, heat in self._measure(explained):
                samples.append(sample)
                maps[sample.index] = heat
            advance(len(batch))
        scores = TrialScores(
            samples=tuple(samples),
            seconds=attributor.seconds,
            fit_seconds=attributor.fit_seconds,
            model_calls=attributor.model_calls,
            device=device_name(next(self.model.parameters()).device),
        )
        cases = [self._case(sample, maps[sample.index]) for sample in extremes(samples) if self.illustrated]
        return Scored(scores=scores, cases=tuple(cases)), maps

    def _measure(self, explained: Explained) -> Iterator[tuple[SampleScore, NDArray[Any]]]:
        recipe, examples = self.trial.recipe, explained.examples
        by_position = pooled(explained.attributions, recipe.channel_axis)
        selection = explained.boolean and "rationale" in recipe.provides
        for position, heat in enumerate(recipe.features(self.model, by_position, examples)):
            region, twin = examples.regions[position], self.trial.pair is not None
            measured = measure(heat, region, examples.decoy(position), twin=twin, selection=selection)
            if "special tokens" in recipe.provides:
                flat = np.ones_like(by_position)
                for scores, each in ((measured.metrics, by_position), (measured.chance, flat)):
                    total, on_words = (
                        each[position].sum(),
                        recipe.features(self.model, each, examples)[position].sum(),
                    )
                    scores["attr_special"] = max(float(1 - on_words / total), 0) if total else 0
            sample = SampleScore(
                index=explained.indices[position],
                label=examples.labels[position],
                predicted=explained.targets[position],
                edited=examples.edited[position],
                degenerate=measured.degenerate,
                metrics=_rounded(measured.metrics),
                chance=_rounded(measured.chance),
            )
            yield sample, heat

    def _case(self, sample: SampleScore, heat: NDArray[Any]) -> Case:
        examples = self.data.examples("test", [sample.index], self.trial.label)
        return Case(trial=self.trial.name, sample=sample, illustration=self.data.illustrate(examples, 0, heat))


def extremes(samples: Sequence[SampleScore]) -> list[SampleScore]:
    """The best, the median and the worst."""
    ranked = sorted(samples, key=SampleScore.merit, reverse=True)
    return [ranked[position] for position in sorted({0, len(ranked) // 2, len(ranked) - 1})]


def _rounded(scores: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 6) for name, value in scores.items()}
