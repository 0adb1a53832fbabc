"""A published finding, and the test of whether a run reproduces it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Finding:
    """A claim of a paper. List it in a registered task's `findings`, and the report says whether it held."""

    section: str
    """Where the paper makes it."""
    claim: str
    criterion: str
    """What `judge` requires, in words."""
    needs: Mapping[str, Sequence[Any]]
    """For some columns, the values of the rows to judge. If the run lacks one of them, the finding is "not run"."""
    judge: Callable[[Any], tuple[bool, str]]
    """Returns whether the claim held, and the figures that show it.

    It gets a DataFrame with a row for each method and model. The columns are `method`, `manipulation`, `accuracy`,
    `certified`, the trial's factors, and each metric's mean as NAME, NAME_chance, NAME_present and NAME_absent.
    """

    def outcome(self, rows: pandas.DataFrame) -> tuple[bool, str] | None:
        """Judge the rows that this finding needs. Return None if some are missing."""
        if not set(self.needs) <= set(rows.columns):
            return None
        for column, values in self.needs.items():
            rows = rows[rows[column].isin(values)]
        if any(set(values) != set(rows[column]) for column, values in self.needs.items()):
            return None
        held, figures = self.judge(rows)
        return bool(held), figures
