"""Paired differences from one chosen method, which may be a published one that was not run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._contracts.metric import MetricInfo
from .comparison import Difference, difference, paired_difference
from .evidence import Evidence, counted
from .paired_tests import holm
from .rows import ScoredStanding, Standing
from .standings import TaskStandings


@dataclass(frozen=True)
class Comparison:
    reference: Standing
    differences: Mapping[MetricInfo, Mapping[str, Difference]]
    """Each row minus the reference, by metric and label. Holm's correction is over one metric's methods. A control
    is no hypothesis of the author's, so it has no p-value."""
    tests: int
    """How many methods are compared with the reference."""


def rows_named(name: str, standings: TaskStandings) -> list[Standing]:
    """Return the rows that a name means here, the run's own first.

    A name without a budget, such as "lime", means that method's row at the standings' compute budget.
    """
    for candidates in (standings.scored, standings.all_published):
        rows: list[Standing] = [row for row in candidates if row.label == name]
        if rows:
            return rows
    return [row for row in standings.rows if row.row_name.without_budget().label == name]


def known_names(tasks: Sequence[TaskStandings]) -> set[str]:
    """Return every name for which `rows_named` finds a row on some task."""
    names = set()
    for standings in tasks:
        names |= {row.label for row in [*standings.scored, *standings.all_published]}
        names |= {row.row_name.without_budget().label for row in standings.rows}
    return names


def compared_with(
    name: str, standings: TaskStandings, rows: Sequence[Standing], metrics: Sequence[MetricInfo]
) -> Comparison | None:
    """Compare `rows` with the method of this name. Return None if it has no scores on single inputs here."""
    references = rows_named(name, standings)
    if not references or standings.task.across_models:
        return None
    reference = references[0]
    others = [row for row in rows if row.label != reference.label]
    controls = {row.label for row in others if row.control}
    differences = {}
    for metric in metrics:
        by_label = {}
        for row in others:
            gap = _difference(row, reference, metric, standings)
            if gap:
                by_label[row.label] = replace(gap, p_value=None) if row.label in controls else gap
        if by_label:
            differences[metric] = _corrected(by_label)
    return Comparison(reference, differences, len(others) - len(controls))


def _difference(row: Standing, reference: Standing, metric: MetricInfo, standings: TaskStandings) -> Difference | None:
    ours = row.sample_scores(metric)
    theirs = reference.sample_scores(metric)
    if ours is None or theirs is None:
        return None
    if isinstance(row, ScoredStanding) and isinstance(reference, ScoredStanding):
        return difference(row.result, reference.result, metric.name)
    # A published method joins a run only if every row has the same samples.
    return paired_difference(ours, theirs, Evidence(counted(standings.reference.trials)).groups)


def _corrected(differences: Mapping[str, Difference]) -> dict[str, Difference]:
    tested = {label: gap.p_value for label, gap in differences.items() if gap.p_value is not None}
    corrected = dict(differences)
    for label, p_value in zip(tested, holm(np.array(list(tested.values()))), strict=True):
        corrected[label] = replace(differences[label], p_value=float(p_value))
    return corrected
