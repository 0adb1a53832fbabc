"""The trials of a user's task file, in any modality."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from attribution_benchmark.data import DataSpec
from attribution_benchmark.models import Recipe
from attribution_benchmark.protocol import ManipulationTable, TaskFile, Trial


class TrialSetup(NamedTuple):
    data: DataSpec
    recipe: Recipe
    labelling: int = 0


def trials_in(
    content: TaskFile, usual: Iterable[str], set_up: Callable[[ManipulationTable, str, int], TrialSetup]
) -> list[Trial]:
    """Return a trial for each seed and each of the file's manipulations, or else of the `usual` ones.

    `set_up` gets the manipulation, its name in tables, and the seed.
    """
    tables = content.manipulations or [ManipulationTable(name=name) for name in usual]
    trials = []
    for seed in content.seeds:
        for table in tables:
            name = Path(table.name).name
            setup = set_up(table, name, seed)
            trials.append(Trial(name=f"{name}-{seed}", manipulation=name, bar=content.bar, **setup._asdict()))
    return trials
