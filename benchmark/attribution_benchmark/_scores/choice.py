"""Which method to use on a user's own model or data, at each cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from .comparison import Difference, difference
from .conclusions import bar_setters
from .divisions import CAPS, divisions_of
from .standings import ScoredStanding, TaskStandings


@dataclass(frozen=True)
class Choice:
    cap: int | None
    """None for the methods whose cost is in no division."""
    best: ScoredStanding
    level: Sequence[ScoredStanding]
    """The others that it is not clearly ahead of."""
    control: ScoredStanding
    """The best of the controls that set the bar."""
    lead: Difference


def choices(standings: TaskStandings) -> list[Choice]:
    """Return a choice for each cost at which another method joins.

    A method that mostly gives empty maps is never chosen.
    """
    controls = [row for row in standings.scored if row.control]
    bar_labels = {result.method.label for result in bar_setters([row.result for row in controls])}
    control = next((row for row in controls if row.label in bar_labels), None)
    methods = [row for row in standings.methods if 2 * row.summary.degenerate <= row.summary.samples]
    headline = standings.task.headline
    chosen = []
    previous_count = 0
    for cap in (*CAPS, None):
        fitting = [row for row in methods if cap is None or cap in divisions_of(row.cost)]
        if control and len(fitting) > previous_count:
            best, *others = fitting
            level = [row for row in others if not difference(best.result, row.result, headline).is_positive]
            lead = difference(best.result, control.result, headline)
            chosen.append(Choice(cap, best, level, control, lead))
        previous_count = len(fitting)
    return chosen
