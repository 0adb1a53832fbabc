"""The overall score: a method's mean distance from chance over several boards."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from .._contracts.metric import MetricInfo
from .._store.records import Estimate
from .costs import MethodCost
from .intervals import Mean, UnitMeans, mean_of, mean_over_units
from .rows import ScoredStanding, Standing
from .standings import Standings, TaskStandings, ranked

OVERALL = MetricInfo(name="overall", title="Overall", range=(-1, 1))


def overall_standings(boards: Mapping[str, TaskStandings], cap: int) -> Standings:
    """Rank the methods by their mean score above chance, over one division of the boards, which are given by name."""
    rows: dict[str, dict[str, ScoredStanding]] = defaultdict(dict)
    for name, board in boards.items():
        for row in board.scored:
            rows[row.label][name] = row
    chances = {name: board.chance[board.metric.name] for name, board in boards.items()}
    overall_rows = [_overall(by_board, chances) for by_board in rows.values()]
    return Standings(metric=OVERALL, rows=ranked(overall_rows), cap=cap)


def _overall(rows: Mapping[str, ScoredStanding], chances: Mapping[str, float]) -> Standing:
    units = [_above(chances[name], row.units[0]) for name, row in rows.items()]
    means = list(map(mean_over_units, units))
    configurations = {(row.result.method.identity, repr(row.result.method.parameters)) for row in rows.values()}
    # Skipping a task, or changing the method between tasks, earns no overall score.
    whole = len(rows) == len(chances) and len(configurations) == 1
    control = any(row.control for row in rows.values())
    costs = [row.cost for row in rows.values() if row.cost and row.cost.passes is not None]
    mean_cost = None
    if whole and len(costs) == len(rows):
        field_means = [fmean(values) for values in zip(*costs, strict=True)]
        mean_cost = MethodCost(*field_means)
    return Standing(
        row_name=next(iter(rows.values())).row_name,
        score=_share(mean_of(means)) if whole else None,
        control=control,
        parts=dict(zip(rows, map(_share, means), strict=True)),
        cost=mean_cost,
        units=units,
        contends=whole and not control,
    )


def _above(chance: float, means: UnitMeans) -> UnitMeans:
    """Rescale the means so that chance is 0 and a perfect score is 1."""
    rescaled = {}
    for name, units in means.items():
        rescaled[name] = {unit: (mean - chance) / (1 - chance) for unit, mean in units.items()}
    return rescaled


def _share(mean: Mean) -> Estimate:
    """Return the estimate of a share of the way from chance to a perfect score, which nothing exceeds."""
    half = mean.half_width
    if half is None:
        return Estimate(mean=mean.value, low=None, high=None, chance=0)
    return Estimate(mean=mean.value, low=mean.value - half, high=min(mean.value + half, 1.0), chance=0)
