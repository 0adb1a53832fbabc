"""Label reassignment (Zhou et al.): one matrix draws each input's new label, and another its manipulation."""

from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate
from math import isclose
from numbers import Real
from typing import Annotated, Any, NamedTuple, Self

from numpy.random import Generator
from pydantic import BeforeValidator, TypeAdapter, ValidationError, model_validator

from .._base.errors import BenchmarkError
from .._base.spec import Spec
from .manipulation import Edit

Matrix = tuple[tuple[float, ...], ...]


def _as_reassignment(given: Any) -> float | Matrix | None:
    if hasattr(given, "tolist"):
        given = given.tolist()
    if given is None:
        return None
    if isinstance(given, Real) and not isinstance(given, bool) and 0 <= float(given) <= 1:
        return float(given)
    with suppress(ValidationError):
        matrix = TypeAdapter(Matrix).validate_python(given)
        if matrix:
            _check_stochastic("reassignment", matrix, len(matrix), len(matrix))
            return matrix
    raise BenchmarkError(
        f"r is the probability of keeping a label, from 0 to 1, or a K x K reassignment matrix, not {given!r:.60}."
    )


Reassignment = Annotated[float | Matrix | None, BeforeValidator(_as_reassignment)]
"""The paper's r or R, as a user gives it."""


def keep_with_probability(keep: float, classes: int = 2) -> Matrix:
    """Return the matrix by which a label stays with probability `keep`, or else becomes any other class alike."""
    other = (1 - keep) / (classes - 1)
    rows = []
    for old in range(classes):
        rows.append(tuple(keep if new == old else other for new in range(classes)))
    return tuple(rows)


class Assignment(NamedTuple):
    """An input's new class, and the position of its edit in the labelling's `edits`."""

    label: int
    edit: int


class Labelling(Spec):
    """One way to label the data anew, with the edits that carry the new labels."""

    reassignment: Matrix
    """K x K: the probability of each new class (columns) for each natural class (rows)."""
    choice: Matrix
    """K x L: the probability of each of `edits` (columns) for each new class (rows)."""
    edits: tuple[Edit, ...]

    @classmethod
    def one_edit_a_class(cls, *edits: Edit, keep: float | None = None) -> Self:
        """Give class k the k-th edit. An input keeps its natural class with probability `keep`, or by chance."""
        classes = len(edits)
        if keep is None:
            keep = 1 / classes
        return cls(
            reassignment=keep_with_probability(keep, classes),
            choice=keep_with_probability(1, classes),
            edits=edits,
        )

    @model_validator(mode="after")
    def _check_matrices(self) -> Self:
        if self.classes < 2:
            raise BenchmarkError("The reassignment matrix needs at least two classes.")
        _check_stochastic("reassignment", self.reassignment, self.classes, self.classes)
        _check_stochastic("choice", self.choice, self.classes, len(self.edits))
        return self

    @property
    def classes(self) -> int:
        """The number of classes."""
        return len(self.reassignment)

    @property
    def natural_accuracy(self) -> float:
        """The best accuracy of a model that sees only the natural class."""
        return max(max(row) for row in self.reassignment)

    @property
    def best_accuracy(self) -> float:
        """The best accuracy of a model that sees both the natural class and the manipulation, on the easiest class."""
        accuracies = []
        for row in self.reassignment:
            # For each manipulation, the best guess is the new class that is most probable jointly with it.
            best_guesses = []
            for edit in range(len(self.edits)):
                joint = [row[new] * self.choice[new][edit] for new in range(self.classes)]
                best_guesses.append(max(joint))
            accuracies.append(sum(best_guesses))
        return max(accuracies)

    @property
    def uses_natural_classes(self) -> bool:
        """Whether a new label depends on the original one."""
        first, *others = self.reassignment
        for row in others:
            same_as_first = all(isclose(a, b, abs_tol=1e-9) for a, b in zip(first, row, strict=True))
            if not same_as_first:
                return True
        return False

    def shift_for(self, index: int) -> int:
        """Say how far an input's class moves when it is swapped. Every other class gets its turn."""
        return 1 + index % (self.classes - 1)

    def assign(self, natural: int, rng: Generator, *, shift: int = 0) -> Assignment:
        """Draw an input's new class and its edit. `shift` moves it that many classes on from the draw."""
        drawn_label = _pick(self.reassignment[natural], rng.random())
        label = (drawn_label + shift) % self.classes
        edit = _pick(self.choice[label], rng.random())
        return Assignment(label, edit)


def _pick(probabilities: tuple[float, ...], uniform: float) -> int:
    """Turn a uniform draw from [0, 1) into an index with these probabilities."""
    bounds = list(accumulate(probabilities))
    return bisect_right(bounds, uniform * bounds[-1])


def _check_stochastic(name: str, matrix: Matrix, rows: int, columns: int) -> None:
    if len(matrix) != rows or any(len(row) != columns for row in matrix):
        raise BenchmarkError(f"The {name} matrix must have {rows} rows of {columns} numbers.")
    for number, row in enumerate(matrix, 1):
        if min(row, default=0) < 0 or not isclose(sum(row), 1, abs_tol=1e-6):
            raise BenchmarkError(f"Row {number} of the {name} matrix must be probabilities that sum to 1: {row}.")
