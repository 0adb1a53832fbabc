"""What a leaderboard's folder holds, verified and ranked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .boards import Board, Overall, boards_of, overall_scores, why_left_out
from .review import Review, place_of, result_files, review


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
