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
        """Return the marked inputs, with only their content and names set; and for each, a mask per kind of mark.

        Places are disjoint and random. What is drawn from an input's generator must not depend on its states.
        """


class VotesDataset:
    """The first `candidates` of the "test" split have all four marks, and are those that may be explained.

    Every other input is drawn as in training.
    """

    def __init__(self, painter: MarkPainter, seed: int, candidates: int) -> None:
        self.painter = painter
        self.candidates = candidates
        self._seed = seed
        self._kinds = generator_for(derive_seed(seed, "roles")).permutation(4)
        """Which kind of mark plays a, b, c and d."""

    def __getattr__(self, name: str) -> Any:
        """Defer to the painter: a modality's recipes read things such as the vocabulary from their data."""
        if name == "painter":  # asked for while a copy is being made
            raise AttributeError(name)
        return getattr(self.painter, name)

    def classes(self, labelling: int) -> int:
        """Return the number of outputs of a backbone: two logits for each head."""
        return 2 * len(HEADS)

    def size(self, split: Split) -> int:
        return self.painter.size(split) + (self.candidates if split == "test" else 0)

    def states(self, split: Split, index: int, head: int = 0) -> States:
        rng = generator_for(derive_seed(self._seed, split, "states"), index)
        if split == "test" and index < self.candidates:
            choices = candidate_states(twins_of(head)[0], -1 if index % 2 else 1)
            return choices[rng.integers(len(choices))]
        present, variants = rng.random((2, 4))
        signs = np.where(variants < 0.5, 1, -1)
        return tuple(np.where(present < ABSENT_SHARE, 0, signs).tolist())

    def painted(
        self, split: Split, indices: Sequence[int], states: Sequence[States]
    ) -> tuple[Examples, list[NDArray[Any]]]:
        """Return the inputs in these states, and the masks of a, b, c and d. A training index may be any number."""
        seed = derive_seed(self._seed, split, "places")
        by_kind = np.array(states)[:, np.argsort(self._kinds)]
        # The shift gives each backbone other photographs or texts to be explained on.
        naturals = [(index + seed) % self.painter.size(split) for index in indices]
        rngs = [generator_for(seed, index) for index in indices]
        examples, masks = self.painter.paint(split, naturals, by_kind.tolist(), rngs)
        return examples, [masks_by_kind[self._kinds] for masks_by_kind in masks]

    def examples(self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False) -> Examples:
        head = HEADS[labelling]
        all_states = [self.states(split, index, labelling) for index in indices]
        if swapped:
            all_states = [_reversed(head, states) for states in all_states]
        examples, masks = self.painted(split, indices, all_states)

        labels, regions, noncorrelating, truths, ideals = [], [], [], [], []
        for states, marks in zip(all_states, masks, strict=True):
            weights = np.array(head.weights(states))
            labels.append(int(head.z(states) > 0))
            regions.append(np.logical_or.reduce(marks[weights > 0]))
            noncorrelating.append(np.logical_or.reduce(marks[weights == 0]))
            truths.append(_truth(head, states, marks))
            ideals.append(_ideal(head, states, marks))
        return replace(
            examples,
            labels=labels,
            edited=[True] * len(all_states),
            regions=regions,
            noncorrelating=noncorrelating,
            truth=truths,
            ideal=ideals,
        )


def _reversed(head: Head, states: States) -> States:
    """Reverse the vote of every mark that counts for this head."""
    weights = head.weights(states)
    return tuple(-state if weights[mark] and head.votes(mark) else state for mark, state in enumerate(states))


def _truth(head: Head, states: States, marks: NDArray[Any]) -> dict[str, NDArray[Any]]:
    opposed = head.opposed(states)
    truth = {"marks": marks, "outranking": np.array(head.outranking(states))}
    if opposed:
        truth["opposed"] = np.array(opposed)
    return truth


def _ideal(head: Head, states: States, marks: NDArray[Any]) -> NDArray[Any]:
    """Return the ideal attribution map: each mark's weight, signed by whether it favours the class."""
    class_sign = np.sign(head.z(states))
    signs = [state * class_sign if head.votes(mark) else 1 for mark, state in enumerate(states)]
    signed_weights = np.multiply(head.weights(states), signs)
    return np.tensordot(signed_weights, marks, 1).astype(float)
