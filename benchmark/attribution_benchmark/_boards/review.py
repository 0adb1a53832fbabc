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
    """A result that is there compressed keeps that place, so no method or control can stand twice."""
    return _file_for(result, folder / "results" / board_name(result))


def compressed(place: Path) -> Path:
    return place.with_name(place.name.removesuffix(".gz") + ".gz")


def result_files(path: Path) -> list[Path]:
    """One file, or those of a leaderboard's folder or of a run's."""
    if path.is_file():
        return [path]
    root = path / "results" if (path / "results").is_dir() else path
    if not (files := [*files_in(root), *(file for folder in sorted(root.glob("*/")) for file in files_in(folder))]):
        raise BenchmarkError(f"There are no results in {path}.")
    return files


def review(files: Sequence[Path], folder: Path) -> list[Review]:
    """A result is compared with its board in the leaderboard's `folder`, or else with the files beside it."""
    alone = cache(_alone)

    @cache
    def standards_in(place: Path) -> dict[str, Result | None]:
        boards = defaultdict(list)
        for each in map(alone, files_in(place)):
            if each.result and not each.faults and each.file == _file_for(each.result, place):
                boards[board_name(each.result)].append(each.result)
        return {name: standard_of(members) for name, members in boards.items()}

    reviews = []
    for each in map(alone, files):
        if each.result and not each.faults and each.result.summary and each.result.task.complete:
            places = place_of(each.result, folder).parent, each.file.parent
            standard = next(filter(None, (standards_in(place).get(board_name(each.result)) for place in places)), None)
            differs = standard and disagreement(each.result, standard)
            found = [f"it does not agree with its board's controls: {differs}"] if differs else []
            reviews.append(Review(each.file, each.result, found, standard))
        else:
            reviews.append(each)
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
