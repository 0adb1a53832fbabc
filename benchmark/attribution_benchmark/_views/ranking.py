"""The report's plot of a task's scores. A style sheet draws it, so it needs no plotting library, and fits a phone."""

from dataclasses import dataclass

from .._scores.rows import ScoredStanding
from .._scores.standings import TaskStandings
from .score_tables import score_cell


@dataclass(frozen=True)
class Bar:
    label: str
    kind: str
    text: str
    low: float
    mean: float
    high: float
    """Places, in percent of the plot's width."""


def ranking_bars(standings: TaskStandings) -> tuple[list[Bar], float]:
    """Return a bar for each of the run's rows and the published ones, and the position of chance."""
    chance = standings.chance[standings.metric.name]
    intervals = []
    for row in standings.rows:
        if row.score:
            low = row.score.mean if row.score.low is None else row.score.low
            high = row.score.mean if row.score.high is None else row.score.high
            intervals.append((row, (low, row.score.mean, high)))
    least = min(chance, *(min(values) for _, values in intervals))
    most = max(chance, *(max(values) for _, values in intervals))

    def place(value: float) -> float:
        return round(100 * (value - least) / (most - least or 1), 1)

    bars = []
    for row, (low, mean, high) in intervals:
        is_of_this_run = isinstance(row, ScoredStanding)
        label = row.label if is_of_this_run else row.row_name.without_budget().label
        if row.control:
            kind = "control"
        elif is_of_this_run:
            kind = "own"
        else:
            kind = "published"
        text, _ = score_cell(standings, row).pieces
        bars.append(Bar(label, kind, text, place(low), place(mean), place(high)))
    return bars, place(chance)
