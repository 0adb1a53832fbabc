"""The frame of standings: where methods stand in a run, on a board and overall. Every view only renders it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from .._contracts.method import TOLD_A_TRUTH, control_declaration
from .._contracts.metric import PRECISION, MetricInfo
from .._store.records import Estimate, Result, Summary, TaskInfo
from .._store.row_name import RowName
from .comparison import Difference, Rank, difference, headline_means, leaders, may_lead, models_and_inputs, rank_ranges
from .conclusions import Verdict, WeakSpot, verdicts, weak_spots
from .costs import MethodCost, cost_of
from .divisions import CAPS, Apart, Cause, divisions_of, standing_in, was_run_at, why_apart
from .intervals import Mean, UnitMeans, mean_of, mean_over_units
from .metric_lookup import metrics_of
from .published import published_methods, ranking_metrics
from .summary import by_task, headline_of

OVERALL = MetricInfo(name="overall", title="Overall", range=(-1, 1))


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One method's row."""

    row_name: RowName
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
    may_lead: bool = True
    """False if a metric that checks the headline does not show it to be above chance."""
    leader: bool = False

    @cached_property
    def label(self) -> str:
        return self.row_name.label

    @property
    def unit_scores(self) -> list[float]:
        """The method's score on each independent model, from low to high."""
        scores = defaultdict(list)
        for task_means in self.units:
            for stratum in task_means.values():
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
        """Return the row's place among the ranked methods, from 1. Equal scores share the mean of their places."""
        negated_score = _order(row)[2]
        negated_scores = [_order(other)[2] for other in self.rows if other.rank]
        better = sum(other < negated_score for other in negated_scores)
        equal = negated_scores.count(negated_score)
        return better + (1 + equal) / 2

    def find(self, label: str) -> Standing | None:
        return next((row for row in self.rows if row.label == label), None)


@dataclass(frozen=True, kw_only=True)
class TaskStandings(Standings):
    """The standings of one task, in a run or on a board."""

    results: Sequence[Result]
    """All results, including those that failed or were skipped, which have no row."""
    reference: Result
    """The result that speaks for the task: its trials, its notes and its parts."""
    columns: Sequence[MetricInfo]
    """The metrics that tables show."""
    chance: Mapping[str, float]
    """The chance level of each of those metrics."""
    published: Sequence[Standing]
    """The division's published methods, best first. In `rows`, a method of the run replaces its published row."""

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
        """The ranks by label, computed without the published methods."""
        rows = ranked(self.scored) if self.published else self.rows
        return {row.label: row.rank for row in rows if row.rank}

    @cached_property
    def parts(self) -> dict[str, float]:
        """The chance level in each part of the task, if it has several."""
        parts = _parts(self.reference)
        return {name: estimate.chance for name, estimate in parts.items()} if len(parts) > 1 else {}

    @property
    def checks(self) -> list[MetricInfo]:
        """The metrics that check the headline, and stand beside it."""
        return [metric for metric in self.columns if metric.checks == self.metric.name]

    @property
    def input_metric(self) -> MetricInfo:
        """The metric by which a single map is judged."""
        return metrics_of(self.reference)[PRECISION] if self.task.across_models else self.metric

    @property
    def counts_uncertified(self) -> bool:
        return self.task.across_models

    def row_of(self, label: str) -> ScoredStanding | None:
        """Return the run's or the board's own row with this label, never a published row."""
        return next((row for row in self.scored if row.label == label), None)

    def differences(self, against: str) -> dict[str, dict[MetricInfo, Difference]]:
        """Return each other row minus `against`, by label and metric. Empty if `against` has no scores here."""
        rival = self.row_of(against)
        if rival is None or self.task.across_models:
            return {}
        shared = [metric for metric in self.columns if all(metric.name in row.summary.metrics for row in self.scored)]
        by_label = {}
        for row in self.scored:
            if row is not rival:
                by_label[row.label] = {metric: difference(row.result, rival.result, metric.name) for metric in shared}
        return by_label


Divided = TypeVar("Divided", bound=Standings)


def ranked(rows: Iterable[Standing]) -> list[Standing]:
    """Return the rows in order, with their ranks and their leaders among themselves."""
    ordered = sorted(rows, key=_order)
    ranks = rank_ranges({row.label: row.units for row in ordered if row.contends})
    ahead = leaders(ranks, next(iter(ranks))) if ranks else set()
    return [replace(row, rank=ranks.get(row.label), leader=row.label in ahead and row.may_lead) for row in ordered]


def _order(row: Standing) -> tuple[bool, bool, float, str]:
    """Return a row's sort key. The score is rounded, so that a tie falls the same way on any machine."""
    negated_score = -round(row.score.mean, 9) if row.score else 0
    return row.control, row.score is None, negated_score, row.label


def run_standings(results: Iterable[Result]) -> dict[str, TaskStandings]:
    """Return the standings by task, in the cheapest division that holds all the run's methods that have one.

    That division's published methods join wherever the run used their very models and inputs.
    """
    standings = {}
    for name, members in by_task(results).items():
        fullest = max(members, key=lambda result: (result.summary is not None, len(result.trials)))
        run_rows = _scored(members)
        contenders = [row for row in run_rows if row.contends]
        cap = max((divisions_of(row.cost)[0] for row in contenders), default=None)
        published = _published(members, cap or CAPS[-1])
        run_methods = {row.row_name.without_budget() for row in contenders}
        run_labels = {row.label for row in run_rows}
        others = []
        for row in published:
            if row.row_name.without_budget() not in run_methods and row.label not in run_labels:
                others.append(row)
        standings[name] = _task_standings([*run_rows, *others], members, [fullest, *members], published, cap)
    return standings


def board_standings(results: Sequence[Result], standard: Result) -> tuple[TaskStandings, dict[int, TaskStandings]]:
    """Return all the rows without ranks, and then each division in which a method was run, by its cap.

    Columns and chance levels come from the `standard` alone, so that no submitter can change them.
    """
    rows = _scored(results)
    contenders = [row.result for row in rows if row.contends]
    divisions = {}
    displaced = {row.label for row in rows if row.contends}
    for cap in CAPS:
        labels = standing_in(cap, contenders)
        if any(was_run_at(cap, row.result) for row in rows if row.label in labels):
            members = [row for row in rows if row.control or row.label in labels]
            divisions[cap] = _task_standings(members, [row.result for row in members], [standard], [], cap)
            displaced -= labels
    unranked = []
    for row in rows:
        apart = Apart(Cause.ANOTHER_ROW) if row.label in displaced else row.apart
        unranked.append(replace(row, contends=False, apart=apart))
    return _task_standings(unranked, results, [standard], [], None), divisions


def leading_first(divisions: Mapping[int, Divided]) -> dict[int, Divided]:
    """Order the divisions for display.

    First is the most expensive of those that best tell their leaders apart. The others follow from the cheapest.
    """
    caps = sorted(divisions)
    leading = min(reversed(caps), key=lambda cap: len(divisions[cap].tied), default=None)
    return {cap: divisions[cap] for cap in sorted(caps, key=lambda cap: cap != leading)}


def _task_standings(
    unordered: Sequence[Standing],
    results: Sequence[Result],
    describing: Sequence[Result],
    published: Sequence[Standing],
    cap: int | None,
) -> TaskStandings:
    reference = describing[0]
    rows = ranked(unordered)
    known = metrics_of(*describing)
    chance: dict[str, float] = {}
    for result in describing:
        if result.summary:
            for name, estimate in result.summary.metrics.items():
                chance.setdefault(name, estimate.chance)
    columns = [info for info in known.values() if info.title and info.name in chance and not info.for_selections]
    return TaskStandings(
        metric=known.get(reference.task.headline) or MetricInfo(name=reference.task.headline),
        rows=[_concluded(row, rows) if isinstance(row, ScoredStanding) else row for row in rows],
        results=results,
        reference=reference,
        columns=columns,
        chance=chance,
        published=published,
        cap=cap,
    )


def _scored(results: Sequence[Result]) -> list[ScoredStanding]:
    """Return a row for each result that has scores.

    Controls do not contend, nor does anything on a study, nor a row that stands apart or lacks a stratum.
    """
    rows = [
        ScoredStanding(
            row_name=result.method.row_name,
            score=headline_of(result),
            control=result.method.control,
            parts=_parts(result),
            cost=cost_of(result),
            units=[] if result.task.across_models else [headline_means(result)],
            may_lead=may_lead(result.summary.metrics, ranking_metrics(result)),
            result=result,
            summary=result.summary,
        )
        for result in results
        if result.summary
    ]
    strata = {row.label: set(row.units[0]) for row in rows if _is_compared(row)}
    all_strata = set().union(*strata.values())
    rows = [replace(row, apart=why_apart(row.result, row.cost)) if _is_compared(row) else row for row in rows]
    return [replace(row, contends=strata.get(row.label) == all_strata and not row.apart) for row in rows]


def _is_compared(row: ScoredStanding) -> bool:
    return row.result.task.ranked and not row.result.task.across_models and not row.control


def _parts(result: Result) -> dict[str, Estimate]:
    if not result.summary:
        return {}
    headline = result.task.headline
    return {name: part[headline] for name, part in result.summary.by_manipulation.items() if headline in part}


def _published(results: Sequence[Result], cap: int) -> list[Standing]:
    scored = [result for result in results if result.summary]
    if not scored or any(models_and_inputs(result) != models_and_inputs(scored[0]) for result in scored):
        return []
    methods = published_methods(scored[0]).values()
    # Where nothing was published at this budget, the rivals are those of the next smaller one.
    published_caps: set[int] = set()
    for method in methods:
        published_caps.update(method.divisions)
    nearest = max((published for published in published_caps if published <= cap), default=None)
    rows = [
        Standing(
            row_name=method.row_name,
            score=method.headline,
            units=[method.units],
            contends=True,
            may_lead=method.may_lead,
        )
        for method in methods
        if nearest in method.divisions
    ]
    return sorted(rows, key=_order)


def _best_control(rows: Sequence[ScoredStanding]) -> ScoredStanding | None:
    """Return the best of the controls that are not told a ground truth. The `rows` come best first."""
    for row in rows:
        if row.control and control_declaration(row.row_name.name).role not in TOLD_A_TRUTH:
            return row
    return None


def _concluded(row: ScoredStanding, rows: Sequence[Standing]) -> ScoredStanding:
    task = row.result.task
    if row.control or task.across_models:
        return row
    controls = [other for other in rows if isinstance(other, ScoredStanding) and other.control]
    first = next((other for other in rows if other.rank), None)
    rival = _best_control(controls)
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
        verdicts=verdicts(row.result, [control.result for control in controls]) if task.own_data else (),
        weak_spots=weak_spots(row.result, matched_by),
    )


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


def order_across(tasks: Sequence[Standings]) -> list[str]:
    """Order labels by their mean place, with the controls last.

    A place counts as a share of its task's rows, since the tasks' scales differ.
    """
    places = defaultdict(list)
    controls = set()
    for task in tasks:
        for place, row in enumerate(task.rows):
            places[row.label].append(place / len(task.rows))
        controls |= {row.label for row in task.rows if row.control}
    return sorted(places, key=lambda label: (label in controls, fmean(places[label]), label))
