"""The folder of submitted results: a subfolder for each board, a file for each method."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .._core.errors import BenchmarkError
from .._core.files import slug
from .._core.records import Result
from .._running.run_folder import read_record, write_record
from .verify import faults


def board_name(result: Result) -> str:
    """A board holds one version of a task and of the scoring rules, on one source."""
    return f"{slug(result.task.name)}-v{result.task.version}.{result.scoring_version}-{slug(result.source.digest[:8])}"


def place_of(result: Result, folder: Path) -> Path:
    return folder / "results" / board_name(result) / f"{slug(result.method.label)}.json"


def result_files(path: Path) -> list[Path]:
    """One file, or those of a leaderboard's folder or of a run's."""
    if path.is_file():
        return [path]
    root = path / "results" if (path / "results").is_dir() else path
    files = [file for file in sorted([*root.glob("*.json"), *root.glob("*/*.json")]) if "." not in file.stem]
    if not files:
        raise BenchmarkError(f"There are no results in {path}.")
    return files


def submit(paths: Sequence[Path], folder: Path, *, replace: bool) -> Iterator[str]:
    """Everything is checked before anything is written. Yields a line for each result."""
    accepted = {}
    for file in (file for path in paths for file in result_files(path)):
        result = read_record(Result, file)
        name, place = f"{result.method.label} on {result.task.name}", place_of(result, folder)
        if result.status != "ok":
            yield f"Passed over {name} ({result.status}): {result.reason}"
        elif found := faults(result):
            raise BenchmarkError(f"{file} cannot be submitted: {found[0]}")
        elif result.method.code is None:
            raise BenchmarkError(f"{name} was a callable, so its code is unknown. Evaluate it from a file or module.")
        elif (
            not place.exists()
            or (existing := read_record(Result, place)) == result
            or replace
            or (result.task.complete and not existing.task.complete)
        ):
            accepted[place] = result
        elif not result.method.control:
            raise BenchmarkError(f"{place} holds another result for {name}. Rename the method, or pass --replace.")
    for place, result in accepted.items():
        write_record(place, result)
        yield f"Wrote {place}" + " (cut down, so `build` will leave it out)" * (not result.task.complete)
