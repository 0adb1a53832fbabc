"""What a leaderboard's folder holds, verified and ranked: boards of one task each, and overall scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from .._base import registry
from .._base.errors import BenchmarkError
from .._contracts.task import Task
from .._scores.divisions import CAPS
from .._scores.overall import overall_standings
from .._scores.published import board_name
from .._scores.rows import ScoredStanding
from .._scores.standard_metrics import SCORING_VERSION
from .._scores.standings import Standings, TaskStandings, board_standings
from .._store.record_files import result_files
from .._store.records import Result
from .controls import lacking
from .review import Review, place_of, review

_SUITES_IN_ORDER = ("quick", "causal", "standard")


@dataclass(frozen=True)
class Board:
    name: str
    standings: TaskStandings
    """All its rows, without ranks."""
    divisions: Mapping[int, TaskStandings]

    def home(self, label: str) -> TaskStandings:
        """Return the cheapest division in which a row is ranked, or else the standings of all the rows."""
        for division in self.divisions.values():
            row = division.row_of(label)
            if row and row.rank:
                return division
        return self.standings

    @property
    def rows(self) -> list[ScoredStanding]:
        """The board's rows, each as it stands at its `home`."""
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
    if not result.summary:
        return result.reason or "no trial was certified"
    return None


def boards_of(accepted: Sequence[Review]) -> list[Board]:
    grouped = defaultdict(list)
    standards = {}
    for reviewed in accepted:
        assert reviewed.result and reviewed.standard
        name = board_name(reviewed.result)
        grouped[name].append(reviewed.result)
        standards[name] = reviewed.standard
    order: list[str] = []
    for suite in _SUITES_IN_ORDER:
        order.extend(registry.load("suite", suite).tasks)

    def position(board: Board) -> int:
        task_name = board.standard.task.name
        return order.index(task_name) if task_name in order else len(order)

    boards = []
    for name, members in sorted(grouped.items()):
        standings, divisions = board_standings(members, standards[name])
        boards.append(Board(name, standings, divisions))
    return sorted(boards, key=position)


def overall_scores(boards: Sequence[Board]) -> Iterator[Overall]:
    """Yield the overall scores of each suite and modality whose counting tasks all have a current board.

    Boards on other data get overall tables of their own, so that adding one changes no other's.
    """
    for suite in sorted(registry.entries("suite")):
        tasks: list[Task] = [registry.load("task", name) for name in registry.load("suite", suite).tasks]
        for modality in dict.fromkeys(task.modality for task in tasks if task.overall):
            choices = [_current(task, boards) for task in tasks if task.overall and task.modality == modality]
            for chosen in product(*choices):
                divisions = _overall_divisions(chosen)
                if divisions:
                    yield Overall(suite, modality, chosen, divisions)


def _overall_divisions(boards: Sequence[Board]) -> dict[int, Standings]:
    """Return the overall standings at each compute budget that all the boards have, unless they repeat cheaper ones."""
    divisions: dict[int, Standings] = {}
    scored: set[str] = set()
    for cap in CAPS:
        if all(cap in board.divisions for board in boards):
            standings = overall_standings({board.name: board.divisions[cap] for board in boards}, cap)
            labels = {row.label for row in standings.rows if row.score}
            if not divisions or labels - scored:
                divisions[cap] = standings
                scored |= labels
    return divisions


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
        """Return a board's heading. An earlier version is named as `--task` takes it."""
        task = board.standard.task
        return f"{task.name}@{task.version}" if self.is_superseded(board) else task.name

    def is_superseded(self, board: Board) -> bool:
        """Return whether a later version of a board's task has a board too."""
        task = board.standard.task
        others = [other.standard.task for other in self.boards]
        return any(other.name == task.name and other.version > task.version for other in others)

    def current(self, task_names: Iterable[str]) -> list[Board]:
        """Return the boards of these registered tasks, in their latest version here."""
        boards = []
        for name in task_names:
            for board in self.boards:
                task = board.standard.task
                if task.name == name and not task.own_data and not self.is_superseded(board):
                    boards.append(board)
        return boards


def read_leaderboard(folder: Path) -> Leaderboard:
    accepted, left_out = [], []
    for reviewed in review(result_files(folder), folder):
        if reviewed.missing_controls:
            raise BenchmarkError(f"The board {reviewed.file.parent} {lacking(reviewed.missing_controls)}.")
        reason = _reason_to_leave_out(reviewed, folder)
        if not reason:
            accepted.append(_compact(reviewed))
        elif reviewed.result:
            left_out.append([reviewed.result.method.label, reviewed.result.task.name, reason])
        else:
            left_out.append([reviewed.file.stem, reviewed.file.parent.name, reason])
    boards = boards_of(accepted)
    return Leaderboard(folder, boards, list(overall_scores(boards)), left_out)


def _compact(reviewed: Review) -> Review:
    """Let a result share its trials' specs with its board's standard. They are half of what it holds."""
    assert reviewed.result and reviewed.standard
    trials = []
    for ours, theirs in zip(reviewed.result.trials, reviewed.standard.trials, strict=True):
        trials.append(ours.model_copy(update={"spec": theirs.spec}) if ours.spec == theirs.spec else ours)
    return replace(reviewed, result=reviewed.result.model_copy(update={"trials": tuple(trials)}))


def _reason_to_leave_out(reviewed: Review, folder: Path) -> str | None:
    if reviewed.faults or reviewed.result is None:
        return f"it does not verify: {reviewed.faults[0]}"
    place = place_of(reviewed.result, folder)
    if reviewed.file != place:
        return f"it belongs at {place.relative_to(folder).as_posix()}; use `benchmark leaderboard submit`"
    return why_left_out(reviewed.result)
