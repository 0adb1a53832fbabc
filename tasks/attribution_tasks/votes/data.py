"""Inputs with four marks, and what each head should make of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark.data import Examples, LocatedSource, Split, derive_seed, generator_for

from .rules import HEADS, Head, States, candidate_states, twins_of

ABSENT_SHARE = 0.2


class MarkPainter(Protocol):
    """What a modality supplies: natural inputs, and four kinds of mark with two variants each."""

    source: LocatedSource

    def size(self, split: Split) -> int: ...

    def paint(
        self, split: Split, indices: Sequence[int], states: Sequence[States], rngs: Sequence[np.random.Generator]
    ) -> tuple[Examples, Sequence[NDArray[Any]]]:
        """The marked inputs, with only their content and names set; and for each, a mask for each kind of mark.

        Places are disjoint and random. What is drawn from an input's generator must not depend on its states.
        """


class VotesDataset:
    """The first `candidates` of the "test" split have all four marks, and are those that may be explained.

    Every other input is drawn as in training.
    """

    def __init__(self, painter: MarkPainter, seed: int, candidates: int) -> None:
        self.painter, self.candidates, self._seed = painter, candidates, seed
        self._kinds = generator_for(derive_seed(seed, "roles")).permutation(4)
        """Which kind of mark plays a, b, c and d."""

    def __getattr__(self, name: str) -> Any:
        """A modality's recipes read things such as the vocabulary from their data."""
        if name == "painter":  # asked for while a copy is being made
            raise AttributeError(name)
        return getattr(self.painter, name)

    def classes(self, labelling: int) -> int:
        """The outputs of a trunk: two logits for each head."""
        return 2 * len(HEADS)

    def size(self, split: Split) -> int:
        return self.painter.size(split) + (self.candidates if split == "test" else 0)

    def states(self, split: Split, index: int, head: int = 0) -> States:
        rng = generator_for(derive_seed(self._seed, split, "states"), index)
        if split == "test" and index < self.candidates:
            choices = candidate_states(twins_of(head)[0], -1 if index % 2 else 1)
            return choices[rng.integers(len(choices))]
        present, variants = rng.random((2, 4))
        return tuple(np.where(present < ABSENT_SHARE, 0, np.where(variants < 0.5, 1, -1)).tolist())

    def painted(
        self, split: Split, indices: Sequence[int], states: Sequence[States]
    ) -> tuple[Examples, list[NDArray[Any]]]:
        """The inputs in these states, and the masks of a, b, c and d. A training index may be any number."""
        seed, by_kind = derive_seed(self._seed, split, "places"), np.array(states)[:, np.argsort(self._kinds)]
        # The shift gives each trunk other photographs or texts to be explained on.
        naturals = [(index + seed) % self.painter.size(split) for index in indices]
        rngs = [generator_for(seed, index) for index in indices]
        examples, masks = self.painter.paint(split, naturals, by_kind.tolist(), rngs)
        return examples, [each[self._kinds] for each in masks]

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        head = HEADS[labelling]
        states = [self.states(split, index, labelling) for index in indices]
        if swapped:
            states = [_reversed(head, each) for each in states]
        examples, masks = self.painted(split, indices, states)
        weights = [np.array(head.weights(each)) for each in states]
        return replace(
            examples,
            labels=[int(head.z(each) > 0) for each in states],
            edited=[True] * len(states),
            regions=[np.logical_or.reduce(marks[own > 0]) for marks, own in zip(masks, weights, strict=True)],
            noncorrelating=[np.logical_or.reduce(marks[own == 0]) for marks, own in zip(masks, weights, strict=True)],
            truth=[_truth(head, each, marks) for each, marks in zip(states, masks, strict=True)],
            ideal=[_ideal(head, each, marks) for each, marks in zip(states, masks, strict=True)],
        )


def _reversed(head: Head, states: States) -> States:
    weights = head.weights(states)
    return tuple(-state if weights[mark] and head.votes(mark) else state for mark, state in enumerate(states))


def _truth(head: Head, states: States, marks: NDArray[Any]) -> dict[str, NDArray[Any]]:
    opposed = head.opposed(states)
    return {
        "marks": marks,
        "outranking": np.array(head.outranking(states)),
        **({"opposed": np.array(opposed)} if opposed else {}),
    }


def _ideal(head: Head, states: States, marks: NDArray[Any]) -> NDArray[Any]:
    """Each mark's weight, signed by whether it favours the class."""
    signs = [state * np.sign(head.z(states)) if head.votes(mark) else 1 for mark, state in enumerate(states)]
    return np.tensordot(np.multiply(head.weights(states), signs), marks, 1).astype(float)
