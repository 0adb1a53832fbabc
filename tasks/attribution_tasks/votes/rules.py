"""The three rules, as six heads. Heads 2k and 2k + 1 are twins, with opposite roles.

A mark's *state* is 0 if it is absent, and otherwise +1 or -1 for its two variants. A head computes a number
z from the states of the marks a, b, c and d, and its class is 1 if z is positive.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations, product

States = tuple[int, ...]
MARKS = "abcd"
A, B, C, D = range(4)


@dataclass(frozen=True)
class Head:
    rule: str
    formula: str
    weights: Callable[[States], tuple[int, ...]]
    """How much each mark counts, on an input that has all four."""
    z: Callable[[States], int]
    compared: tuple[int, ...] = (A, B, C, D)

    def outranking(self, states: States) -> list[tuple[int, int]]:
        """The pairs of marks in which the first must matter more than the second."""
        weights = self.weights(states)
        return [(first, second) for first, second in permutations(self.compared, 2) if weights[first] > weights[second]]

    def opposed(self, states: States) -> tuple[int, int] | None:
        """Under `weighted`, if b and c disagree: the one that favours the class, and then the other."""
        if self.rule != "weighted" or states[B] * states[C] >= 0:
            return None
        return (B, C) if states[B] * self.z(states) > 0 else (C, B)

    def votes(self, mark: int) -> bool:
        """The switch chooses who votes, and has no vote of its own."""
        return not (self.rule == "switch" and mark == D)


def _weighted(formula: str, weights: tuple[int, ...]) -> Head:
    return Head("weighted", formula, lambda _: weights, lambda states: sum(map(int.__mul__, weights, states)))


def _switch(on_plus: int, on_minus: int) -> Head:
    chosen = {1: on_plus, -1: on_minus}
    return Head(
        "switch",
        f"3{MARKS[on_plus]} if d is +1, 3{MARKS[on_minus]} if d is -1",
        lambda states: tuple(int(mark in (D, chosen.get(states[D]))) for mark in range(4)),
        lambda states: 3 * states[chosen[states[D]]] if states[D] else 0,
        compared=(A, B),
    )


def _either(first: int, second: int) -> Head:
    return Head(
        "either",
        f"3 clip({MARKS[first]} + {MARKS[second]}, -1, 1)",
        lambda _: tuple(int(mark in (first, second)) for mark in range(4)),
        lambda states: 3 * max(-1, min(states[first] + states[second], 1)),
    )


HEADS = (
    _weighted("3a + 2b + c", (3, 2, 1, 0)),
    _weighted("b + 2c + 3d", (0, 1, 2, 3)),
    _switch(A, B),
    _switch(B, A),
    _either(A, B),
    _either(C, D),
)
FAILURES = {
    "weighted": "ranks the marks by how they look, or at random, and not by their weight in the vote",
    "switch": "gives the same answer whichever mark the switch selects, or a random one",
    "either": "gives a mark that would decide the vote alone no more than a mark that is ignored",
}


def twins_of(head: int) -> tuple[int, int]:
    return head - head % 2, head - head % 2 + 1


def candidate_states(head: int, sign: int) -> list[States]:
    """The states with all four marks present in which both twins give the class of `sign`."""
    every = product((1, -1), repeat=4)
    return [states for states in every if all(HEADS[twin].z(states) * sign > 0 for twin in twins_of(head))]
