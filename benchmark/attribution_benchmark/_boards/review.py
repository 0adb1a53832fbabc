"""Reading result files, and judging each by itself and beside its board's controls."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .._base.errors import BenchmarkError
from .._base.files import slug
from .._scores.published import board_name
from .._store.records import Result
from .._store.run_folder import read_record
from .agreement import disagreement, standard_of
from .verify import faults


@dataclass(frozen=True)
class Review:
    file: Path
    result: Result | None
    faults: Sequence[str]
    standard: Result | None = None
    """The result that speaks for its board."""


def place_of(result: Result, folder: Path) -> Path:
    """Return the path of a result in a leaderboard's folder.

    A result that is there compressed keeps that place, so no method or control can stand twice.
    """
    return _file_for(result, folder / "results" / board_name(result))


def compressed(place: Path) -> Path:
    return place.with_name(place.name.removesuffix(".gz") + ".gz")


def result_files(path: Path) -> list[Path]:
    """Return the one file at `path`, or the result files of a leaderboard's folder or of a run's."""
    if path.is_file():
        return [path]
    root = path / "results" if (path / "results").is_dir() else path
    files = files_in(root)
    for folder in sorted(root.glob("*/")):
        files.extend(files_in(folder))
    if not files:
        raise BenchmarkError(f"There are no results in {path}.")
    return files


def review(files: Sequence[Path], folder: Path) -> list[Review]:
    """Verify each result, and compare it with its board in the leaderboard's `folder`, or else the files beside it."""
    alone = cache(_alone)

    @cache
    def standards_in(place: Path) -> dict[str, Result | None]:
        boards = defaultdict(list)
        for file in files_in(place):
            reviewed = alone(file)
            if reviewed.result and not reviewed.faults and file == _file_for(reviewed.result, place):
                boards[board_name(reviewed.result)].append(reviewed.result)
        return {name: standard_of(members) for name, members in boards.items()}

    reviews = []
    for file in files:
        reviewed = alone(file)
        result = reviewed.result
        if result is None or reviewed.faults or not result.summary or not result.task.complete:
            reviews.append(reviewed)
            continue
        board = board_name(result)
        standard = standards_in(place_of(result, folder).parent).get(board)
        if standard is None:
            standard = standards_in(file.parent).get(board)
        differs = disagreement(result, standard) if standard else None
        board_faults = [f"it does not agree with its board's controls: {differs}"] if differs else []
        reviews.append(Review(file, result, board_faults, standard))
    return reviews


def _file_for(result: Result, board: Path) -> Path:
    plain = board / f"{slug(result.method.label)}.json"
    return compressed(plain) if compressed(plain).exists() else plain


def _alone(file: Path) -> Review:
    try:
        result = read_record(Result, file)
    except BenchmarkError as error:
        return Review(file, None, [f"it{str(error).removeprefix(str(file)).rstrip('.')}"])
    return Review(file, result, faults(result))


def files_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*")) if re.fullmatch(r"[^.]+\.json(\.gz)?", file.name)]
