"""The frame of standings: where methods stand in a run, on a board and overall. Every view only renders it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from .._contracts.method import TOLD_A_TRUTH, control_declaration
from .._contracts.metric import PRECISION, MetricInfo
from .._store.records import Estimate, Result, TaskInfo
from .comparison import Rank, difference, headline_means, leaders, may_lead, models_and_inputs, rank_ranges
from .conclusions import Weakness, WeakSpot, verdicts, weak_spots
from .costs import MethodCost, cost_of
from .divisions import CAPS, Apart, Cause, divisions_of, rows_made_for, was_run_at, why_apart
from .metric_lookup import metrics_of
from .published import published_methods, reported_metrics
from .rows import PublishedStanding, ScoredStanding, Standing
from .summary import by_task, headline_of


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
    def best(self) -> Standing | None:
        """The ranked method with the highest score, of those that may lead."""
        return next((row for row in self.rows if row.rank and row.may_lead), None)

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
    all_published: Sequence[PublishedStanding]
    """The published rows of every compute budget, best first, if the run used their very models and inputs."""

    @property
    def task(self) -> TaskInfo:
        return self.reference.task

    @cached_property
    def published(self) -> list[PublishedStanding]:
        """The published methods that are ranked here, best first. A method of the run replaces its published row."""
        return [row for row in self.rows if isinstance(row, PublishedStanding)]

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
    """Return the standings by task, at the smallest compute budget that holds all the run's methods that have one."""
    return {name: standings_at(None, members) for name, members in by_task(results).items()}


def standings_at(cap: int | None, results: Sequence[Result]) -> TaskStandings:
    """Rank a run's results on one task within a compute budget. The default is the smallest that holds them all.

    That budget's published methods join wherever the run used their very models and inputs.
    """
    run_rows = _scored(results)
    if cap is None:
        cap = max((divisions_of(row.cost)[0] for row in run_rows if row.contends), default=None)
    else:
        run_rows = [row for row in run_rows if not row.contends or cap in divisions_of(row.cost)]
    run_methods = {row.row_name.without_budget() for row in run_rows if row.contends}
    run_labels = {row.label for row in run_rows}
    all_published = _published(results)
    rivals = []
    for row in _within(cap or CAPS[-1], all_published):
        if row.row_name.without_budget() not in run_methods and row.label not in run_labels:
            rivals.append(row)
    fullest = max(results, key=lambda result: (result.summary is not None, len(result.trials)))
    return _task_standings([*run_rows, *rivals], results, [fullest, *results], all_published, cap)


def board_standings(results: Sequence[Result], standard: Result) -> tuple[TaskStandings, dict[int, TaskStandings]]:
    """Return all the rows without ranks, and then each division in which a method was run, by its cap.

    Columns and chance levels come from the `standard` alone, so that no submitter can change them.
    """
    rows = _scored(results)
    contenders = {row.label: row for row in rows if row.contends}
    divisions = {}
    displaced = set(contenders)
    standing_for: dict[str, ScoredStanding] = {}
    for cap in CAPS:
        candidates = rows_made_for(cap, [row.result for row in contenders.values()])
        # A budget is an upper limit, so a method keeps its row of a smaller budget unless the new one is better.
        for name, label in candidates.items():
            row = contenders[label]
            if name not in standing_for or _merit(row) >= _merit(standing_for[name]):
                standing_for[name] = row
        if any(was_run_at(cap, contenders[label].result) for label in candidates.values()):
            labels = {row.label for row in standing_for.values()}
            members = [row for row in rows if row.control or row.label in labels]
            divisions[cap] = _task_standings(members, [row.result for row in members], [standard], [], cap)
            displaced -= labels
    unranked = []
    for row in rows:
        apart = Apart(Cause.ANOTHER_ROW) if row.label in displaced else row.apart
        unranked.append(replace(row, contends=False, apart=apart))
    return _task_standings(unranked, results, [standard], [], None), divisions


def _merit(row: ScoredStanding) -> tuple[bool, float]:
    return row.may_lead, round(row.score.mean, 9)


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
    all_published: Sequence[PublishedStanding],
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
        all_published=all_published,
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
            may_lead=may_lead(result.summary.metrics, reported_metrics(result)),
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


def _published(results: Sequence[Result]) -> list[PublishedStanding]:
    scored = [result for result in results if result.summary]
    if not scored or any(models_and_inputs(result) != models_and_inputs(scored[0]) for result in scored):
        return []
    rows = [
        PublishedStanding(
            row_name=method.row_name,
            score=method.headline,
            cost=MethodCost(seconds=0, calls=0, passes=method.passes, fit_passes=method.fit_passes),
            units=[method.units],
            contends=True,
            may_lead=method.may_lead,
            method=method,
        )
        for method in published_methods(scored[0]).values()
    ]
    return sorted(rows, key=_order)


def _within(cap: int, published: Sequence[PublishedStanding]) -> list[PublishedStanding]:
    """Return the rows of this compute budget, or of the next smaller one if nothing was published at it."""
    published_caps: set[int] = set()
    for row in published:
        published_caps.update(row.method.divisions)
    nearest = max((smaller for smaller in published_caps if smaller <= cap), default=None)
    return [row for row in published if nearest in row.method.divisions]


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
    beats = level = shortfall = None
    if task.ranked and rival:
        lead = difference(row.result, rival.result, task.headline)
        beats = lead.is_positive
        if not beats:
            kind = Weakness.BEHIND_CONTROL if lead.is_negative else Weakness.MATCHED_BY_CONTROL
            shortfall = WeakSpot(kind, rival.label)
    if row.rank and isinstance(first, ScoredStanding):
        level = not difference(first.result, row.result, task.headline).is_positive
    return replace(
        row,
        beats_controls=beats,
        level_with_leader=level,
        verdicts=verdicts(row.result, [control.result for control in controls]) if task.own_data else (),
        weak_spots=weak_spots(row.result, shortfall),
    )
