"""Copying results into a leaderboard: a subfolder for each board, a file for each method."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .._base.errors import BenchmarkError
from .._store.privacy import for_a_leaderboard, is_private
from .._store.records import ExampleMaps, Result
from .._store.run_folder import read_record, write_record
from .examples import examples_beside, store_examples
from .review import Review, compressed, files_in, place_of, result_files, review


def submit(
    paths: Sequence[Path], folder: Path, *, replace: bool, compress: bool = False, named: bool = False
) -> Iterator[str]:
    """Copy results into a leaderboard, and yield the lines to show. Everything is checked before anything is written.

    `named` says that the user chose the folder, which results on their own data need.
    """
    files = []
    for path in paths:
        files.extend(result_files(path))
    boards: dict[Path, dict[Path, Review]] = defaultdict(dict)
    for reviewed in review(files, folder):
        if reviewed.result is None:
            raise BenchmarkError(f"{reviewed.file} cannot be submitted: {reviewed.faults[0]}.")
        if reviewed.result.status != "ok":
            yield f"Passed over {_name(reviewed.result)} ({reviewed.result.status}): {reviewed.result.reason}"
        elif is_private(reviewed.result) and not named:
            raise BenchmarkError(
                f"{reviewed.file} is on your own data or task, "
                "so it goes only to a leaderboard that you name with --dir."
            )
        else:
            place = place_of(for_a_leaderboard(reviewed.result), folder)
            boards[place.parent][place] = reviewed
    accepted: dict[Path, tuple[Result, ExampleMaps | None, bool]] = {}
    for board, offered in boards.items():
        whole = replace and all(file in offered for file in files_in(board))
        if whole:  # nothing of the old board is left to agree with
            offered_files = [reviewed.file for reviewed in offered.values()]
            offered = dict(zip(offered, review(offered_files, board), strict=True))
        for place, result in _accepted(offered, replace=replace, whole=whole):
            reviewed = offered[place]
            example_maps = examples_beside(reviewed.file, reviewed.result or result)
            accepted[place] = (result, example_maps, whole)
    for place, (result, example_maps, whole) in accepted.items():
        is_there = place.exists() and _is_at(result, place)
        if example_maps or not is_there:
            store_examples(example_maps if result.task.complete else None, result, folder, replace_truth=whole)
        file = compressed(place) if compress else place
        if is_there and file == place:
            if not result.method.control:
                yield f"{file} holds this result already"
            continue
        write_record(file, result)
        if file != place:
            place.unlink(missing_ok=True)
        if result.task.complete:
            yield f"Wrote {file}"
        else:
            yield f"Wrote {file} (not the task's own size, so `build` will leave it out)"
    disclosures = [_disclosed(result) for result, _, _ in accepted.values() if not result.method.control]
    yield from dict.fromkeys(disclosures)  # each distinct line once


def _accepted(offered: Mapping[Path, Review], *, replace: bool, whole: bool) -> Iterator[tuple[Path, Result]]:
    """Yield the offered results that may be written, with their places.

    Other rows rest on a board's controls, so those are replaced only with the `whole` board.
    """
    for place, reviewed in offered.items():
        assert reviewed.result is not None
        result = for_a_leaderboard(reviewed.result)
        if reviewed.faults:
            raise BenchmarkError(f"{reviewed.file} cannot be submitted: {reviewed.faults[0]}.")
        if result.method.code is None:
            raise BenchmarkError(
                f"{_name(result)} was a callable, so its code is unknown. Evaluate it from a file or module."
            )
        if whole or not place.exists() or (replace and not result.method.control) or _supersedes(result, place):
            yield place, result
        elif not result.method.control:
            raise BenchmarkError(
                f"{place} holds another result for {_name(result)}. Rename the method, or pass --replace."
            )


def _supersedes(result: Result, place: Path) -> bool:
    existing = read_record(Result, place)
    return existing == result or (result.task.complete and not existing.task.complete)


def _is_at(result: Result, place: Path) -> bool:
    try:
        return read_record(Result, place) == result
    except BenchmarkError:  # a damaged file, which --replace overwrites
        return False


def _disclosed(result: Result) -> str:
    """Say what a reader of the published files learns, beside the scores and the versions of libraries."""
    method = result.method
    settings = ", ".join(f"{name}={value}" for name, value in method.parameters.items()) or "none"
    line = f"The files give the name {method.label}, a digest of its code, and its parameters: {settings}."
    if is_private(result):
        line += f" Of your task they name {result.task.name}, its trials and the model {result.task.model}."
        line += f" Its data are called {result.source.description!r}."
    return line


def _name(result: Result) -> str:
    return f"{result.method.label} on {result.task.name}"
