"""Which method to use on a user's own model or data, at each compute budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._contracts.method import TOLD_A_TRUTH, control_declaration
from .comparison import Difference, difference
from .divisions import CAPS, divisions_of
from .rows import ScoredStanding
from .standings import TaskStandings


@dataclass(frozen=True)
class Lead:
    """A method's lead over the control that decides whether it beats them all."""

    control: ScoredStanding
    difference: Difference

    @property
    def is_clear(self) -> bool:
        return self.difference.is_positive


@dataclass(frozen=True)
class Choice:
    cap: int | None
    """None for any cost, including one that is not measured."""
    best: ScoredStanding
    level: Sequence[ScoredStanding]
    """The others that it is not clearly ahead of."""
    lead: Lead


def is_mostly_empty(row: ScoredStanding) -> bool:
    """Return whether more than half of the method's maps are all zero."""
    return 2 * row.summary.degenerate > row.summary.samples


def deciding_lead(row: ScoredStanding, standings: TaskStandings) -> Lead | None:
    """Return the lead over the best control that the method does not clearly beat, or else over the best of all.

    A control that is told the answer does not count.
    """
    leads = []
    for control in standings.scored:
        if control.control and control_declaration(control.row_name.name).role not in TOLD_A_TRUTH:
            leads.append(Lead(control, difference(row.result, control.result, standings.task.headline)))
    unclear = [lead for lead in leads if not lead.is_clear]
    return next(iter(unclear or leads), None)


def choices(standings: TaskStandings) -> list[Choice]:
    """Return a choice for each budget at which another method joins.

    It is the best method that beats every control, or else the best. One that mostly gives empty maps is never chosen.
    """
    leads = {}
    for row in standings.methods:
        lead = deciding_lead(row, standings)
        if lead and not is_mostly_empty(row):
            leads[row.label] = lead
    methods = [row for row in standings.methods if row.label in leads]
    headline = standings.task.headline
    chosen = []
    previous_count = 0
    for cap in (*CAPS, None):
        fitting = [row for row in methods if cap is None or cap in divisions_of(row.cost)]
        if len(fitting) > previous_count:
            best = next((row for row in fitting if leads[row.label].is_clear), fitting[0])
            others = [row for row in fitting if row is not best]
            level = [row for row in others if not difference(best.result, row.result, headline).is_positive]
            chosen.append(Choice(cap, best, level, leads[best.label]))
        previous_count = len(fitting)
    return chosen
