"""Reading result files, and judging each by itself and beside its board's controls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

from .._base.errors import BenchmarkError
from .._base.files import slug
from .._scores.published import board_name
from .._store.record_files import fault_of, files_in
from .._store.records import Result
from .._store.run_folder import read_record
from .agreement import disagreement, standard_of
from .controls import lacking, missing_controls
from .verify import faults


@dataclass(frozen=True)
class Review:
    file: Path
    result: Result | None
    faults: Sequence[str]
    standard: Result | None = None
    """The result that speaks for its board."""
    missing_controls: Sequence[str] = ()
    """Those that its board lacks."""


def place_of(result: Result, folder: Path) -> Path:
    """Return the path of a result in a leaderboard's folder.

    A result that is there compressed keeps that place, so no method or control can stand twice.
    """
    return _file_for(result, folder / "results" / board_name(result))


def compressed(place: Path) -> Path:
    return place.with_name(place.name.removesuffix(".gz") + ".gz")


def review(files: Sequence[Path], folder: Path) -> Iterator[Review]:
    """Verify each result, and compare it with its board in the leaderboard's `folder`, or else the files beside it.

    What was read for one folder's files is let go before the next folder's.
    """
    for _, neighbours in groupby(files, key=lambda file: file.parent):
        yield from _review_together(neighbours, folder)


def _review_together(files: Iterable[Path], folder: Path) -> Iterator[Review]:
    alone = cache(_alone)

    @cache
    def boards_in(place: Path) -> dict[str, list[Result]]:
        boards = defaultdict(list)
        for result in _verified(map(alone, files_in(place))).values():
            boards[board_name(result)].append(result)
        return boards

    @cache
    def standard_in(place: Path, board: str) -> Result | None:
        return standard_of(boards_in(place)[board])

    @cache
    def missing_in(place: Path) -> list[str]:
        standard = standard_in(place, place.name)
        return missing_controls(standard, boards_in(place)[place.name]) if standard else []

    for file in files:
        reviewed = alone(file)
        result = reviewed.result
        if result is None or reviewed.faults or not result.summary or not result.task.complete:
            yield reviewed
            continue
        board = board_name(result)
        standard = standard_in(place_of(result, folder).parent, board) or standard_in(file.parent, board)
        differs = disagreement(result, standard) if standard else None
        board_faults = [f"it does not agree with its board's controls: {differs}"] if differs else []
        # A run's folder is no board. `submit` checks the board that it would make.
        missing = missing_in(file.parent) if file.parent.name == board else []
        if missing:
            board_faults.append(f"its board {lacking(missing)}")
        yield Review(file, result, board_faults, standard, missing)


def verified_results_in(board: Path) -> dict[Path, Result]:
    """Return the results in a board's folder that verify by themselves, and belong there."""
    results = _verified(map(_alone, files_in(board)))
    return {file: result for file, result in results.items() if board_name(result) == board.name}


def _verified(reviews: Iterable[Review]) -> dict[Path, Result]:
    """Return the results that have no fault, and whose files are named for them."""
    results = {}
    for reviewed in reviews:
        file = reviewed.file
        if reviewed.result and not reviewed.faults and file == _file_for(reviewed.result, file.parent):
            results[file] = reviewed.result
    return results


def _file_for(result: Result, board: Path) -> Path:
    plain = board / f"{slug(result.method.label)}.json"
    return compressed(plain) if compressed(plain).exists() else plain


def _alone(file: Path) -> Review:
    try:
        result = read_record(Result, file)
    except BenchmarkError as error:
        return Review(file, None, [fault_of(file, error)])
    return Review(file, result, faults(result))
