"""The frame of standings: where methods stand in a run, on a board and overall. Every view only renders it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from .._contracts.method import control_declaration
from .._contracts.metric import PRECISION, MetricInfo
from .._store.records import Estimate, Result, Summary, TaskInfo
from .comparison import Difference, Rank, difference, headline_means, leaders, rank_ranges
from .conclusions import Verdict, WeakSpot, verdicts, weak_spots
from .divisions import CAPS, Apart, Cause, MethodCost, cost_of, divisions_of, standing_in, why_apart, without_budget
from .intervals import Mean, UnitMeans, mean_of, mean_over_units
from .metric_lookup import metrics_of
from .published import published_methods
from .summary import by_task, headline_of

OVERALL = MetricInfo(name="overall", title="Overall", range=(-1, 1))


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One method's row."""

    label: str
    score: Estimate | None
    """None where a method has not earned an overall score."""
    control: bool = False
    parts: Mapping[str, Estimate] = field(default_factory=dict)
    """The score in each part of a task, or on each board of an overall score."""
    cost: MethodCost | None = None
    """Unknown for supplied maps, and for a published method that was not run."""
    units: Sequence[UnitMeans] = ()
    """For each task, the scores over which ranks are paired."""
    contends: bool = False
    """Whether it takes part in the ranks."""
    rank: Rank | None = None
    leader: bool = False

    @property
    def unit_scores(self) -> list[float]:
        """Its score on each independent model, from low to high."""
        scores = defaultdict(list)
        for stratum in (stratum for task in self.units for stratum in task.values()):
            for unit, score in stratum.items():
                scores[unit].append(score)
        return sorted(map(fmean, scores.values()))


@dataclass(frozen=True, kw_only=True)
class ScoredStanding(Standing):
    """A row whose result is at hand, with what is concluded from it."""

    score: Estimate
    result: Result
    summary: Summary
    beats_controls: bool | None = None
    """Whether it is ahead of the best control, at 95%. None for a control, and on a task that is not ranked."""
    apart: Apart | None = None
    """Set if it has no rank in any division, though its task is ranked."""
    level_with_leader: bool | None = None
    """Whether the first method is not ahead of it, at 95%. None too if that method's result is not at hand."""
    verdicts: Sequence[Verdict] = ()
    """Only on a user's own data."""
    weak_spots: Sequence[WeakSpot] = ()


@dataclass(frozen=True, kw_only=True)
class Standings:
    metric: MetricInfo
    rows: Sequence[Standing]
    """The best first, and the controls last."""
    cap: int | None = None
    """The division in which they are ranked."""
    same_as: int | None = None
    """The cheapest division that has the very same rows, if that is another."""

    @cached_property
    def out_of(self) -> int:
        """The number of methods that are ranked."""
        return sum(row.rank is not None for row in self.rows)

    @property
    def tied(self) -> list[Standing]:
        """The methods that may be first, if the evidence leaves several."""
        first = [row for row in self.rows if row.rank and row.rank[0] == 1]
        return first if len(first) > 1 else []

    def place_by_score(self, row: Standing) -> float:
        """Among the ranked methods, from 1. Those of equal score share the mean of their places."""
        own = _order(row)[2]
        others = [_order(each)[2] for each in self.rows if each.rank]
        return sum(other < own for other in others) + (1 + others.count(own)) / 2

    def find(self, label: str) -> Standing | None:
        return next((row for row in self.rows if row.label == label), None)


@dataclass(frozen=True, kw_only=True)
class TaskStandings(Standings):
    """Those of one task, in a run or on a board."""

    results: Sequence[Result]
    """With those that failed or were skipped, which have no row."""
    reference: Result
    """The result that speaks for the task: its trials, its notes and its parts."""
    columns: Sequence[MetricInfo]
    """The metrics that tables show."""
    chance: Mapping[str, float]
    """For each of those."""
    published: Sequence[Standing]
    """The division's, the best first. In `rows`, a method of the run takes the place of its own published row."""

    @property
    def task(self) -> TaskInfo:
        return self.reference.task

    @cached_property
    def scored(self) -> list[ScoredStanding]:
        """The rows of the run or the board itself."""
        return [row for row in self.rows if isinstance(row, ScoredStanding)]

    @property
    def methods(self) -> list[ScoredStanding]:
        return [row for row in self.scored if not row.control]

    @property
    def best_control(self) -> ScoredStanding | None:
        return _best_control(self.scored)

    @cached_property
    def own_ranks(self) -> dict[str, Rank]:
        """By label, without the published methods."""
        return {row.label: row.rank for row in (ranked(self.scored) if self.published else self.rows) if row.rank}

    @cached_property
    def parts(self) -> dict[str, float]:
        """The chance level in each part of the task, if it has several."""
        parts = _parts(self.reference)
        return {name: each.chance for name, each in parts.items()} if len(parts) > 1 else {}

    @property
    def input_metric(self) -> MetricInfo:
        """The one by which a single map is judged."""
        return metrics_of(self.reference)[PRECISION] if self.task.across_models else self.metric

    @property
    def counts_uncertified(self) -> bool:
        return self.task.across_models

    def row_of(self, label: str) -> ScoredStanding | None:
        """Never a published row."""
        return next((row for row in self.scored if row.label == label), None)

    def differences(self, against: str) -> dict[str, dict[MetricInfo, Difference]]:
        """Each other row less that one, by label and metric. Empty if `against` has no scores here."""
        rival = self.row_of(against)
        if rival is None or self.task.across_models:
            return {}
        shared = [each for each in self.columns if all(each.name in row.summary.metrics for row in self.scored)]
        return {
            row.label: {metric: difference(row.result, rival.result, metric.name) for metric in shared}
            for row in self.scored
            if row is not rival
        }


Divided = TypeVar("Divided", bound=Standings)


def ranked(rows: Iterable[Standing]) -> list[Standing]:
    """The rows in order, with their ranks and their leaders among themselves."""
    ordered = sorted(rows, key=_order)
    ranks = rank_ranges({row.label: row.units for row in ordered if row.contends})
    ahead = leaders(ranks, next(iter(ranks))) if ranks else set()
    return [replace(row, rank=ranks.get(row.label), leader=row.label in ahead) for row in ordered]


def _order(row: Standing) -> tuple[bool, bool, float, str]:
    """Rounded, so that a tie falls the same way on any machine."""
    return row.control, row.score is None, -round(row.score.mean, 9) if row.score else 0, row.label


def run_standings(results: Iterable[Result]) -> dict[str, TaskStandings]:
    """By task, in the cheapest division that holds all the run's methods that have one.

    That division's published methods join wherever the run used their very models and inputs.
    """
    standings = {}
    for name, members in by_task(results).items():
        fullest = max(members, key=lambda result: (result.summary is not None, len(result.trials)))
        own = _scored(members)
        cap = max((divisions_of(row.cost)[0] for row in own if row.contends), default=None)
        published, run = (
            _published(members, cap or CAPS[-1]),
            {without_budget(row.label) for row in own if row.contends},
        )
        labels = {row.label for row in own}
        others = [row for row in published if without_budget(row.label) not in run and row.label not in labels]
        standings[name] = _task_standings([*own, *others], members, [fullest, *members], published, cap)
    return standings


def board_standings(results: Sequence[Result], standard: Result) -> tuple[TaskStandings, dict[int, TaskStandings]]:
    """All the rows without ranks, and then each division that has a method, by its cap.

    Columns and chance levels come from the `standard` alone, so that no submitter can change them.
    """
    rows = _scored(results)
    standing = {cap: standing_in(cap, (row.result for row in rows if row.contends)) for cap in CAPS}
    divisions = {}
    for cap, labels in standing.items():
        if labels:
            members = [row for row in rows if row.control or row.label in labels]
            divisions[cap] = _task_standings(members, [row.result for row in members], [standard], [], cap)
    displaced = {row.label for row in rows if row.contends}.difference(*standing.values())
    unranked = [
        replace(row, contends=False, apart=Apart(Cause.ANOTHER_ROW) if row.label in displaced else row.apart)
        for row in rows
    ]
    return _task_standings(unranked, results, [standard], [], None), with_repeats(divisions)


def with_repeats(divisions: Mapping[int, Divided]) -> dict[int, Divided]:
    cheapest: dict[frozenset[str], int] = {}
    marked = {}
    for cap in sorted(divisions):
        first = cheapest.setdefault(frozenset(row.label for row in divisions[cap].rows), cap)
        marked[cap] = replace(divisions[cap], same_as=first if first != cap else None)
    return marked


def leading_first(divisions: Mapping[int, Divided]) -> dict[int, Divided]:
    """First the dearest of the divisions that best tell their leaders apart, and then the others from the cheapest."""
    caps = sorted(divisions)
    distinct = [cap for cap in caps if not divisions[cap].same_as]
    leading = min(reversed(distinct), key=lambda cap: len(divisions[cap].tied), default=None)
    return {cap: divisions[cap] for cap in sorted(caps, key=lambda cap: cap != leading)}


def _task_standings(
    unordered: Sequence[Standing],
    results: Sequence[Result],
    describing: Sequence[Result],
    published: Sequence[Standing],
    cap: int | None,
) -> TaskStandings:
    reference, rows = describing[0], ranked(unordered)
    known, chance = metrics_of(*describing), dict[str, float]()
    for result in describing:
        for name, estimate in result.summary.metrics.items() if result.summary else ():
            chance.setdefault(name, estimate.chance)
    return TaskStandings(
        metric=known.get(reference.task.headline) or MetricInfo(name=reference.task.headline),
        rows=[_concluded(row, rows) if isinstance(row, ScoredStanding) else row for row in rows],
        results=results,
        reference=reference,
        columns=[each for each in known.values() if each.title and each.name in chance and not each.for_selections],
        chance=chance,
        published=published,
        cap=cap,
    )


def _scored(results: Sequence[Result]) -> list[ScoredStanding]:
    """Controls do not contend, nor does anything on a study, nor a row that stands apart or lacks a stratum."""
    rows = [
        ScoredStanding(
            label=result.method.label,
            score=headline_of(result),
            control=result.method.control,
            parts=_parts(result),
            cost=cost_of(result),
            units=[] if result.task.across_models else [headline_means(result)],
            result=result,
            summary=result.summary,
        )
        for result in results
        if result.summary
    ]
    strata = {row.label: set(row.units[0]) for row in rows if _is_compared(row)}
    every = set().union(*strata.values())
    rows = [replace(row, apart=why_apart(row.result, row.cost)) if _is_compared(row) else row for row in rows]
    return [replace(row, contends=strata.get(row.label) == every and not row.apart) for row in rows]


def _is_compared(row: ScoredStanding) -> bool:
    return row.result.task.ranked and not row.result.task.across_models and not row.control


def _parts(result: Result) -> dict[str, Estimate]:
    headline, parts = result.task.headline, result.summary.by_manipulation if result.summary else {}
    return {name: part[headline] for name, part in parts.items() if headline in part}


def _published(results: Sequence[Result], cap: int) -> list[Standing]:
    found = [published_methods(result) for result in results if result.summary]
    if not (found and all(found)):
        return []
    rows = [
        Standing(label=label, score=each.headline, units=[each.units], contends=True)
        for label, each in found[0].items()
        if cap in each.divisions
    ]
    return sorted(rows, key=_order)


def _best_control(rows: Sequence[ScoredStanding]) -> ScoredStanding | None:
    """Of those that are not told the answer."""
    return next((row for row in rows if row.control and control_declaration(row.label).role != "truth"), None)


def _concluded(row: ScoredStanding, rows: Sequence[Standing]) -> ScoredStanding:
    task = row.result.task
    if row.control or task.across_models:
        return row
    controls = [each for each in rows if isinstance(each, ScoredStanding) and each.control]
    first, rival = next((each for each in rows if each.rank), None), _best_control(controls)
    beats = level = matched_by = None
    if task.ranked and rival:
        beats = difference(row.result, rival.result, task.headline).is_positive
        matched_by = None if beats else rival.label
    if row.rank and isinstance(first, ScoredStanding):
        level = not difference(first.result, row.result, task.headline).is_positive
    return replace(
        row,
        beats_controls=beats,
        level_with_leader=level,
        verdicts=verdicts(row.result, [each.result for each in controls]) if task.own_data else (),
        weak_spots=weak_spots(row.result, matched_by),
    )


def overall_standings(boards: Mapping[str, TaskStandings], cap: int) -> Standings:
    """Each method's mean score above chance, over one division of the boards that are given by name."""
    rows: dict[str, dict[str, ScoredStanding]] = defaultdict(dict)
    for name, board in boards.items():
        for row in board.scored:
            rows[row.label][name] = row
    chances = {name: board.chance[board.metric.name] for name, board in boards.items()}
    return Standings(metric=OVERALL, rows=ranked(_overall(label, own, chances) for label, own in rows.items()), cap=cap)


def _overall(label: str, rows: Mapping[str, ScoredStanding], chances: Mapping[str, float]) -> Standing:
    units = [_above(chances[name], row.units[0]) for name, row in rows.items()]
    means = list(map(mean_over_units, units))
    configurations = {(row.result.method.identity, repr(row.result.method.parameters)) for row in rows.values()}
    # Skipping a task, or changing the method between tasks, earns no overall score.
    whole = len(rows) == len(chances) and len(configurations) == 1
    control = any(row.control for row in rows.values())
    costs = [row.cost for row in rows.values() if row.cost and row.cost.passes is not None]
    return Standing(
        label=label,
        score=_share(mean_of(means)) if whole else None,
        control=control,
        parts=dict(zip(rows, map(_share, means), strict=True)),
        cost=MethodCost(*map(fmean, zip(*costs, strict=True))) if whole and len(costs) == len(rows) else None,
        units=units,
        contends=whole and not control,
    )


def _above(chance: float, means: UnitMeans) -> UnitMeans:
    return {
        name: {unit: (mean - chance) / (1 - chance) for unit, mean in units.items()} for name, units in means.items()
    }


def _share(mean: Mean) -> Estimate:
    """Of the way from chance to a perfect score, which nothing exceeds."""
    half = mean.half_width
    low, high = (None, None) if half is None else (mean.value - half, min(mean.value + half, 1.0))
    return Estimate(mean=mean.value, low=low, high=high, chance=0)


def order_across(tasks: Sequence[Standings]) -> list[str]:
    """Labels by their mean place as a share of each task's rows, since the tasks' scales differ. Controls are last."""
    places, controls = defaultdict(list), set()
    for task in tasks:
        for at, row in enumerate(task.rows):
            places[row.label].append(at / len(task.rows))
        controls |= {row.label for row in task.rows if row.control}
    return sorted(places, key=lambda label: (label in controls, fmean(places[label]), label))
