"""What a leaderboard's folder holds, verified and ranked: boards of one task each, and overall scores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from .._base import registry
from .._contracts.task import Task
from .._scores.divisions import CAPS
from .._scores.published import board_name
from .._scores.standard_metrics import SCORING_VERSION
from .._scores.standings import (
    ScoredStanding,
    Standings,
    TaskStandings,
    board_standings,
    overall_standings,
    with_repeats,
)
from .._store.records import Result
from .review import Review, place_of, result_files, review

_SUITES_IN_ORDER = ("quick", "causal", "standard")


@dataclass(frozen=True)
class Board:
    name: str
    standings: TaskStandings
    """All its rows, without ranks."""
    divisions: Mapping[int, TaskStandings]

    def home(self, label: str) -> TaskStandings:
        """The cheapest division in which a row is ranked, or else all the rows."""
        ranking = (each for each in self.divisions.values() if (row := each.row_of(label)) and row.rank)
        return next(ranking, self.standings)

    @property
    def rows(self) -> list[ScoredStanding]:
        """Each as it stands at its `home`."""
        return [self.home(row.label).row_of(row.label) or row for row in self.standings.scored]

    @property
    def standard(self) -> Result:
        """The control that speaks for the board. Its notes, columns and chance levels come from this alone."""
        return self.standings.reference


@dataclass(frozen=True)
class Overall:
    suite: str
    modality: str
    boards: Sequence[Board]
    divisions: Mapping[int, Standings]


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
    boards = [Board(name, *board_standings(members, standards[name])) for name, members in sorted(grouped.items())]
    return sorted(boards, key=lambda board: [*order, board.standard.task.name].index(board.standard.task.name))


def overall_scores(boards: Sequence[Board]) -> Iterator[Overall]:
    """For each suite and modality whose counting tasks all have a current board.

    Boards on other data get overall tables of their own, so that adding one changes no other's.
    """
    for suite in sorted(registry.entries("suite")):
        tasks: list[Task] = [registry.load("task", name) for name in registry.load("suite", suite).tasks]
        for modality in dict.fromkeys(task.modality for task in tasks if task.overall):
            choices = [_current(task, boards) for task in tasks if task.overall and task.modality == modality]
            for chosen in product(*choices):
                divisions = {
                    cap: overall_standings({board.name: board.divisions[cap] for board in chosen}, cap)
                    for cap in CAPS
                    if all(cap in board.divisions for board in chosen)
                }
                if divisions:
                    yield Overall(suite, modality, chosen, with_repeats(divisions))


def _current(task: Task, boards: Sequence[Board]) -> list[Board]:
    def identity(result: Result) -> object:
        return result.task.name, result.task.version, result.scoring_version, result.task.own_data

    return [board for board in boards if identity(board.standard) == (task.name, task.version, SCORING_VERSION, False)]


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
