"""The report's plot of a task's scores. A style sheet draws it, so it needs no plotting library, and fits a phone."""

from dataclasses import dataclass

from .._scores.divisions import without_budget
from .._scores.standings import ScoredStanding, TaskStandings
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
    """The run's rows among the published ones, and the place of chance."""
    chance = standings.chance[standings.metric.name]
    scores = [(row, row.score) for row in standings.rows if row.score]
    ends = [[score.mean if end is None else end for end in (score.low, score.mean, score.high)] for _, score in scores]
    least, most = min(chance, *map(min, ends)), max(chance, *map(max, ends))

    def place(value: float) -> float:
        return round(100 * (value - least) / (most - least or 1), 1)

    bars = [
        Bar(
            row.label if isinstance(row, ScoredStanding) else without_budget(row.label),
            "control" if row.control else "own" if isinstance(row, ScoredStanding) else "published",
            score_cell(standings, row).pieces[0],
            *map(place, own),
        )
        for (row, _), own in zip(scores, ends, strict=True)
    ]
    return bars, place(chance)
