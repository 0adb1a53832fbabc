"""What a leaderboard's folder holds, verified and ranked: boards of one task each, and overall scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from .._base import registry
from .._contracts.task import Task
from .._scores.comparison import Rank, difference, headline_means, rank_ranges, ranks_on_a_task
from .._scores.intervals import Mean, UnitMeans, mean_of, mean_over_units
from .._scores.published import board_name
from .._scores.standard_metrics import SCORING_VERSION
from .._scores.standings import Cost, best_control, cost_of
from .._scores.summary import headline_of, scored_in_order
from .._store.records import Estimate, Result
from .review import Review, place_of, result_files, review

_SUITES_IN_ORDER = ("quick", "causal", "standard")


@dataclass(frozen=True)
class Row:
    result: Result
    beats_controls: bool | None
    """None for a control, and on a board that is unranked or has no controls."""
    level_with_leader: bool | None
    rank: Rank | None

    @property
    def headline(self) -> Estimate:
        return headline_of(self.result)

    @property
    def cost(self) -> Cost | None:
        """Unknown if the maps were supplied."""
        return None if self.result.method.supplied else cost_of(self.result)


@dataclass(frozen=True)
class Board:
    name: str
    rows: Sequence[Row]
    standard: Result
    """The control that speaks for the board. Its notes, columns and chance levels come from this alone."""


@dataclass(frozen=True)
class Overall:
    suite: str
    modality: str
    boards: Sequence[Board]
    scores: dict[str, dict[str, Mean]]
    """For each method, its score above chance on each board that it has."""
    overall: dict[str, Mean | None]
    ranks: dict[str, Rank]
    controls: frozenset[str]


def why_left_out(result: Result) -> str | None:
    if not result.task.complete:
        return "it was run with other numbers of trials or samples than the task's own"
    return None if result.summary else result.reason or "no trial was certified"


def boards_of(accepted: Sequence[Review]) -> list[Board]:
    grouped, standards = defaultdict(list), {}
    for each in accepted:
        assert each.result and each.standard
        grouped[board_name(each.result)].append(each.result)
        standards[board_name(each.result)] = each.standard
    order = [task for name in _SUITES_IN_ORDER for task in registry.load("suite", name).tasks]
    boards = [Board(name, _rows(members), standards[name]) for name, members in sorted(grouped.items())]
    return sorted(boards, key=lambda board: [*order, board.standard.task.name].index(board.standard.task.name))


def _rows(results: Sequence[Result]) -> list[Row]:
    ranked = [result for result, _ in scored_in_order(results)]
    leader = next((result for result in ranked if not result.method.control), None)
    rival = best_control(results)
    rows, ranks = [], ranks_on_a_task(results)
    for result in ranked:
        beats = level = None
        if leader and result.task.ranked and not result.task.across_models and not result.method.control:
            headline = result.task.headline
            beats = difference(result, rival, headline).is_positive if rival else None
            level = not difference(leader, result, headline).is_positive
        rows.append(Row(result, beats, level, ranks.get(result.method.label)))
    return rows


def overall_scores(boards: Sequence[Board]) -> Iterator[Overall]:
    """For each suite and modality whose counting tasks all have a current board.

    Boards on other data get overall tables of their own, so that adding one changes no other's.
    """
    for suite in sorted(registry.entries("suite")):
        tasks: list[Task] = [registry.load("task", name) for name in registry.load("suite", suite).tasks]
        for modality in dict.fromkeys(task.modality for task in tasks if task.overall):
            choices = [_current(task, boards) for task in tasks if task.overall and task.modality == modality]
            yield from (_overall(suite, modality, chosen) for chosen in product(*choices))


def _current(task: Task, boards: Sequence[Board]) -> list[Board]:
    def identity(result: Result) -> object:
        return result.task.name, result.task.version, result.scoring_version, result.task.own_data

    return [board for board in boards if identity(board.standard) == (task.name, task.version, SCORING_VERSION, False)]


def _overall(suite: str, modality: str, boards: Sequence[Board]) -> Overall:
    units: dict[str, dict[str, UnitMeans]] = defaultdict(dict)
    configurations = defaultdict(set)
    for board in boards:
        assert board.standard.summary
        chance = board.standard.summary.metrics[board.standard.task.headline].chance
        for row in board.rows:
            method = row.result.method
            units[method.label][board.name] = _above(chance, headline_means(row.result))
            configurations[method.label].add((method.identity, repr(method.parameters)))
    scores = {label: {name: mean_over_units(each) for name, each in own.items()} for label, own in units.items()}
    # Skipping a task, or changing the method between tasks, earns no overall score.
    whole = [label for label, own in units.items() if len(own) == len(boards) and len(configurations[label]) == 1]
    means = {label: mean_of(list(scores[label].values())) for label in whole}
    controls = frozenset(row.result.method.label for board in boards for row in board.rows if row.result.method.control)
    ranks = rank_ranges({label: list(units[label].values()) for label in whole if label not in controls})
    order = sorted(
        units,
        key=lambda label: (label in controls, label not in means, -round(means.get(label, Mean(0)).value, 9), label),
    )
    return Overall(suite, modality, boards, scores, {label: means.get(label) for label in order}, ranks, controls)


def _above(chance: float, means: UnitMeans) -> UnitMeans:
    return {
        name: {unit: (mean - chance) / (1 - chance) for unit, mean in units.items()} for name, units in means.items()
    }


@dataclass(frozen=True)
class Leaderboard:
    folder: Path
    boards: Sequence[Board]
    overalls: Sequence[Overall]
    left_out: Sequence[Sequence[str]]
    """The method, the task and the reason of each result that does not count."""

    def heading(self, board: Board) -> str:
        """An earlier version is named as `--task` takes it."""
        task, others = board.standard.task, (each.standard.task for each in self.boards)
        superseded = any(other.name == task.name and other.version > task.version for other in others)
        return f"{task.name}@{task.version}" if superseded else task.name


def read_leaderboard(folder: Path) -> Leaderboard:
    accepted, left_out = [], []
    for each in review(result_files(folder), folder):
        if reason := _reason_to_leave_out(each, folder):
            names = (
                (each.result.method.label, each.result.task.name)
                if each.result
                else (each.file.stem, each.file.parent.name)
            )
            left_out.append([*names, reason])
        else:
            accepted.append(each)
    boards = boards_of(accepted)
    return Leaderboard(folder, boards, list(overall_scores(boards)), left_out)


def _reason_to_leave_out(each: Review, folder: Path) -> str | None:
    if each.faults or each.result is None:
        return f"it does not verify: {each.faults[0]}"
    if each.file != (place := place_of(each.result, folder)):
        return f"it belongs at {place.relative_to(folder).as_posix()}; use `benchmark leaderboard submit`"
    return why_left_out(each.result)
