"""Causal samples as rows of features of which one carries A and one B."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from attribution_benchmark.data import DataSpec, Examples, LocatedSource, ModifiedData, Progress, Split, derive_seed
from attribution_benchmark.tasks import causal as generators
from attribution_benchmark.tasks.causal import Sample

_HELD_OUT = {"validation": 500, "test": 4000}


@dataclass(frozen=True)
class Rows:
    features: NDArray[np.float32]
    sample: Sample


class CausalTable:
    """A generator's samples as rows of features.

    For attribution, noise is appended, columns are standardised and shuffled, and Windmill is polar.
    """

    def __init__(
        self,
        *,
        seed: int,
        generator: str,
        parameters: Mapping[str, float],
        beta: float,
        train_size: int,
        noise: int,
        noncorrelating: Literal["noise", "b"],
    ) -> None:
        self._generate = partial(getattr(generators, generator), **parameters)
        self._seed = seed
        self._beta = beta
        self._train_size = train_size
        self._noise = noise
        self._noncorrelating = noncorrelating
        self._made: dict[tuple[Split, bool, bool], Rows] = {}
        self.polar = bool(noise) and generator == "windmill"
        rng = np.random.default_rng(derive_seed(seed, "layout"))
        self._rotation = rng.uniform(0, 2 * math.pi)
        width = 2 + noise
        self.order = rng.permutation(width) if noise else np.arange(width)
        """The original column of each feature: 0 carries A, 1 carries B, and the rest are noise."""
        self.mean = np.zeros(width)
        self.std = np.ones(width)
        if noise:  # from interventional data, or the scale would tell of beta
            reference = self._columns(self._draw("validation", 0.0), "validation")
            self.mean = reference.mean(0)
            self.std = reference.std(0)

    def size(self, split: Split) -> int:
        return _HELD_OUT.get(split, self._train_size)

    def classes(self, labelling: int) -> int:
        return 2

    def original_labels(self, split: Split) -> Sequence[int]:
        """Return the labels as they are, since none is reassigned."""
        return self.rows(split).sample.a  # type: ignore[return-value]

    def rows(self, split: Split, *, swapped: bool = False, observational: bool = False) -> Rows:
        key = split, swapped, observational
        if key not in self._made:
            self._made[key] = self._rows(*key)
        return self._made[key]

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        rows = self.rows(split, swapped=swapped)
        noncorrelating = self.order > 1 if self._noncorrelating == "noise" else self.order == 1
        content = rows.features[list(indices)]
        return Examples(
            content=content,
            names=[self._names(row) for row in content],
            labels=rows.sample.a[list(indices)].tolist(),
            edited=[True] * len(indices),
            regions=[self.order == 0] * len(indices),
            noncorrelating=[noncorrelating] * len(indices),
        )

    def _names(self, row: NDArray[Any]) -> list[str]:
        names = ["angle", "radius"] if self.polar else ["x1", "x2"]
        names += ["noise"] * self._noise
        return [f"{names[column]}={value:.2f}" for column, value in zip(self.order, row.tolist(), strict=True)]

    def _rows(self, split: Split, swapped: bool, observational: bool) -> Rows:
        beta = self._beta if split == "train" else float(observational)
        sample = self._draw(split, beta)
        if swapped:
            sample = self._draw(split, beta, a=1 - sample.a)
        standardised = (self._columns(sample, split) - self.mean) / self.std
        return Rows(standardised[:, self.order].astype(np.float32), sample)

    def _draw(self, split: Split, beta: float, a: NDArray[Any] | None = None) -> Sample:
        return self._generate(self.size(split), beta=beta, a=a, seed=derive_seed(self._seed, split))

    def _columns(self, sample: Sample, split: Split) -> NDArray[Any]:
        x = sample.x
        if self.polar:  # where angle 0 lies changes some methods' scores, so it is random
            angle = (np.arctan2(x[:, 1], x[:, 0]) + self._rotation) % (2 * math.pi)
            x = np.stack([angle, np.hypot(x[:, 0], x[:, 1])], axis=1)
        rng = np.random.default_rng(derive_seed(self._seed, split, "noise"))
        return np.concatenate([x, rng.normal(size=(len(x), self._noise))], axis=1)


class CausalData(DataSpec):
    """The label is A. Held-out inputs are interventional, and do not depend on `beta`."""

    kind: Literal["causal"] = "causal"
    revision: Literal[1] = 1
    generator: Literal["circles", "impossible_circles", "windmill"]
    parameters: dict[str, float] = Field(default_factory=dict)
    beta: float = Field(ge=0, le=1)
    train_size: int = 4000
    noise: int = 0
    """Independent features to append. With any, the inputs are disguised for an attribution task."""
    noncorrelating: Literal["noise", "b"] = Field(default="noise", serialization_alias="decoy")

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        return CausalTable(**self.model_dump(exclude={"kind", "revision"}))

    def natural_accuracy(self, labelling: int) -> float:
        return 0.5

    def best_accuracy(self, labelling: int) -> float:
        return 1
