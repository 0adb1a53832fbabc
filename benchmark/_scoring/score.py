"""Scoring one method on one trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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
from .attribute import Attributor
from .maps import pooled
from .metrics import measure


@dataclass(frozen=True)
class Scorer:
    binding: Binding
    trial: Trial
    data: ModifiedData
    model: nn.Module
    oracle: bool
    illustrated: bool

    def score(self, indices: Sequence[int], advance: Advance) -> tuple[Scored, dict[int, NDArray[Any]]]:
        """The scores, and each input's map. When the GPU's memory runs out, start again with half the batch."""
        batch_size = self.trial.recipe.batch_budget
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
        attributor = Attributor(
            self.binding, self.trial, self.data, self.model, batch_size, oracle=self.oracle
        )
        samples, maps = [], {}
        for batch in chunks(indices, min(batch_size, recipe.most_explained)):
            explained = attributor.explain(batch)
            examples = explained.examples
            heats = recipe.features(pooled(explained.attributions, recipe.channel_axis), examples)
            for position, index in enumerate(batch):
                decoy = None if examples.decoys is None else examples.decoys[position]
                measured = measure(heats[position], examples.regions[position], decoy)
                maps[index] = heats[position]
                samples.append(
                    SampleScore(
                        index=index,
                        label=examples.labels[position],
                        predicted=explained.targets[position],
                        edited=examples.edited[position],
                        degenerate=measured.degenerate,
                        metrics=measured.metrics,
                        chance=measured.chance,
                    )
                )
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

    def _case(self, sample: SampleScore, heat: NDArray[Any]) -> Case:
        examples = self.data.examples("test", [sample.index], self.trial.label)
        return Case(
            trial=self.trial.name, sample=sample, illustration=self.data.illustrate(examples, 0, heat)
        )


def extremes(samples: Sequence[SampleScore]) -> list[SampleScore]:
    """The best, the median and the worst."""
    ranked = sorted(samples, key=SampleScore.merit, reverse=True)
    return [ranked[position] for position in sorted({0, len(ranked) // 2, len(ranked) - 1})]
