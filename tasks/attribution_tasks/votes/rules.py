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
        """Return the pairs of marks in which the first must matter more than the second."""
        weights = self.weights(states)
        return [(first, second) for first, second in permutations(self.compared, 2) if weights[first] > weights[second]]

    def opposed(self, states: States) -> tuple[int, int] | None:
        """Under `weighted`, if b and c disagree, return the one that favours the class, and then the other."""
        if self.rule != "weighted" or states[B] * states[C] >= 0:
            return None
        return (B, C) if states[B] * self.z(states) > 0 else (C, B)

    def votes(self, mark: int) -> bool:
        """Return whether a mark has a vote. The switch chooses who votes, and has no vote of its own."""
        return not (self.rule == "switch" and mark == D)


def _weighted(formula: str, weights: tuple[int, ...]) -> Head:
    def z(states: States) -> int:
        return sum(map(int.__mul__, weights, states))

    return Head("weighted", formula, lambda _: weights, z)


def _switch(on_plus: int, on_minus: int) -> Head:
    chosen = {1: on_plus, -1: on_minus}

    def weights(states: States) -> tuple[int, ...]:
        counting = (D, chosen.get(states[D]))
        return tuple(int(mark in counting) for mark in range(4))

    def z(states: States) -> int:
        if not states[D]:
            return 0
        voter = chosen[states[D]]
        return 3 * states[voter]

    formula = f"3{MARKS[on_plus]} if d is +1, 3{MARKS[on_minus]} if d is -1"
    return Head("switch", formula, weights, z, compared=(A, B))


def _either(first: int, second: int) -> Head:
    def weights(states: States) -> tuple[int, ...]:
        return tuple(int(mark in (first, second)) for mark in range(4))

    def z(states: States) -> int:
        return 3 * max(-1, min(states[first] + states[second], 1))

    return Head("either", f"3 clip({MARKS[first]} + {MARKS[second]}, -1, 1)", weights, z)


HEADS = (
    _weighted("3a + 2b + c", (3, 2, 1, 0)),
    _weighted("b + 2c + 3d", (0, 1, 2, 3)),
    _switch(A, B),
    _switch(B, A),
    _either(A, B),
    _either(C, D),
)
FAILURES = {
    "weighted": "ranks the patches or words by their appearance, or at random, and not by their weight",
    "switch": "ignores which patch or word the switch selects",
    "either": "misses a patch or word that is redundant, but would decide the class alone",
}


def twins_of(head: int) -> tuple[int, int]:
    first = head - head % 2
    return first, first + 1


def candidate_states(head: int, sign: int) -> list[States]:
    """Return the states with all four marks present in which both twins give the class of `sign`."""
    candidates = []
    for states in product((1, -1), repeat=4):
        if all(HEADS[twin].z(states) * sign > 0 for twin in twins_of(head)):
            candidates.append(states)
    return candidates
