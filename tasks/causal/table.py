"""Causal samples as rows of features of which one carries A and one B."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark._core.data import Examples, Split
from attribution_benchmark._core.digests import derive_seed
from attribution_benchmark._core.illustration import Illustration

from . import generators
from .data import CausalData
from .generators import Sample

_HELD_OUT = {"validation": 500, "test": 4000}


@dataclass(frozen=True)
class Rows:
    features: NDArray[np.float32]
    sample: Sample


class CausalTable:
    """For attribution, noise is appended, columns are standardised and shuffled, and Windmill is polar."""

    def __init__(self, spec: CausalData) -> None:
        self.spec = spec
        self.rows = cache(self._rows)
        self.polar = bool(spec.noise) and spec.generator == "windmill"
        rng = np.random.default_rng(derive_seed(spec.seed, "layout"))
        self._rotation = rng.uniform(0, 2 * math.pi)
        width = 2 + spec.noise
        self.order = rng.permutation(width) if spec.noise else np.arange(width)
        """The original column of each feature: 0 carries A, 1 carries B, and the rest are noise."""
        self.mean, self.std = np.zeros(width), np.ones(width)
        if spec.noise:  # from interventional data, or the scale would tell of beta
            reference = self._columns(self._draw("validation", 0.0), "validation")
            self.mean, self.std = reference.mean(0), reference.std(0)

    def size(self, split: Split) -> int:
        return _HELD_OUT.get(split, self.spec.train_size)

    def examples(self, split: Split, indices: Sequence[int], label: int, *, swapped: bool = False) -> Examples:
        rows = self.rows(split, swapped=swapped)
        decoy = self.order > 1 if self.spec.decoy == "noise" else self.order == 1
        return Examples(
            content=rows.features[list(indices)],
            labels=rows.sample.a[list(indices)].tolist(),
            edited=[True] * len(indices),
            regions=[self.order == 0] * len(indices),
            decoys=[decoy] * len(indices),
        )

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        names = [*(("angle", "radius") if self.polar else ("x1", "x2")), *["noise"] * self.spec.noise]
        texts = [f"{names[c]}={value:.2f}" for c, value in zip(self.order, examples.content[position], strict=True)]
        return Illustration.of_tokens(texts, examples.regions[position], examples.decoy(position), heat)

    def _rows(self, split: Split, *, swapped: bool = False, observational: bool = False) -> Rows:
        beta = self.spec.beta if split == "train" else float(observational)
        sample = self._draw(split, beta)
        if swapped:
            sample = self._draw(split, beta, a=1 - sample.a)
        standardised = (self._columns(sample, split) - self.mean) / self.std
        return Rows(standardised[:, self.order].astype(np.float32), sample)

    def _draw(self, split: Split, beta: float, a: NDArray[Any] | None = None) -> Sample:
        generate = getattr(generators, self.spec.generator)
        return generate(
            self.size(split), beta=beta, a=a, seed=derive_seed(self.spec.seed, split), **self.spec.parameters
        )

    def _columns(self, sample: Sample, split: Split) -> NDArray[Any]:
        x = sample.x
        if self.polar:  # where angle 0 lies changes some methods' scores, so it is random
            angle = (np.arctan2(x[:, 1], x[:, 0]) + self._rotation) % (2 * math.pi)
            x = np.stack([angle, np.hypot(x[:, 0], x[:, 1])], axis=1)
        rng = np.random.default_rng(derive_seed(self.spec.seed, split, "noise"))
        return np.concatenate([x, rng.normal(size=(len(x), self.spec.noise))], axis=1)
