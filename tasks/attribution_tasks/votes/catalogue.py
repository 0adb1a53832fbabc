"""What all votes tasks share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import derive_seed
from attribution_benchmark.models import Recipe
from attribution_benchmark.protocol import Task, TaskFile, Trial

from ..earlier_versions import BuiltInTask
from .models import Votes
from .rules import FAILURES, HEADS
from .specs import Mark, VotesData

SCORING: dict[str, Any] = {"headline": "order", "metrics": ("order", "direction"), "failures": FAILURES}
MakeData = Callable[..., VotesData]
"""Takes the `seed` and the number of `candidates`."""


def votes_trials(
    make_data: MakeData, recipe: Votes, seeds: Iterable[int], samples: int, bar: float = 0.9
) -> list[Trial]:
    """Return six trials for each seed's backbone.

    A certified pair has enough confirmed inputs, at a third of its candidates.
    """
    trials = []
    for seed in seeds:
        data = make_data(seed=derive_seed("votes", seed), candidates=max(3 * samples, 48))
        for number, head in enumerate(HEADS):
            pair = f"{head.rule}-{seed}"
            shared: dict[str, Any] = {"manipulation": head.rule, "data": data, "recipe": recipe, "bar": bar}
            trials.append(Trial(name=pair + "ab"[number % 2], pair=pair, labelling=number, **shared))
    return trials


def votes_task(make_data: MakeData, recipe: Votes, *, trunks: int, samples: int, **fields: Any) -> Task:
    """Return a task with six trials for each of `trunks` backbones."""
    trials = votes_trials(make_data, recipe, range(1, trunks + 1), samples)
    return BuiltInTask(trials=tuple(trials), samples=samples, overall=True, **SCORING, **fields)


def marks_in(content: TaskFile, file: Path) -> tuple[Mark, ...] | None:
    """Return the marks that a task file gives, or None if it gives none."""
    if content.reassignment is not None or content.source.classes:
        raise BenchmarkError("votes make their own labels, so they take no `r` and no `source.classes`.")
    tables = content.manipulations
    if not tables:
        return None
    if len(tables) != 4 or any(len(table.edits or ()) != 2 or table.choice for table in tables):
        raise BenchmarkError("votes take no `manipulations`, or else four of them, with two `edits` each.")
    marks = []
    for table in tables:
        assert table.edits is not None
        plus, minus = table.edits
        marks.append((plus.edit(file), minus.edit(file)))
    return tuple(marks)


def recipe_in(content: TaskFile, network: Recipe, steps: int, rate: float) -> Votes:
    settings = {"network": network, "steps": steps, "rate": rate} | content.training.model_dump(exclude_none=True)
    return Votes.parse(settings, "training")
