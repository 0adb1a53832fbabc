"""A leaderboard's example maps: for each board, a file of inputs with their truth, and a file for each method."""

from pathlib import Path

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.files import slug
from .._scores.published import board_name
from .._store.records import Example, ExampleMaps, Result
from .._store.run_folder import EXAMPLES, content_for, read_record
from .._store.samples import SampleScore

_PNG = b"\x89PNG\r\n\x1a\n"


def may_be_shown(result: Result) -> bool:
    """Return whether a result's inputs may be shown. Real data, and users' own, are not ours to publish."""
    name = result.source.name
    return name in registry.entries("source") and bool(registry.load("source", name).built_in)


def examples_beside(file: Path, result: Result) -> ExampleMaps | None:
    """Return the example maps that a run saved with a result's file."""
    saved = file.with_name(slug(result.method.label) + EXAMPLES)
    return read_record(ExampleMaps, saved) if saved.exists() and may_be_shown(result) else None


def example_files(
    example_maps: ExampleMaps | None, result: Result, folder: Path, *, replace_truth: bool = False
) -> dict[Path, bytes | None]:
    """Return the files that store a method's example maps.

    Without any, its earlier file gets None and is deleted, since it showed another result.
    """
    method_file = _method_file(result, folder)
    if example_maps is None:
        return {method_file: None}
    files: dict[Path, bytes | None] = {method_file: content_for(method_file, _without(example_maps, "truth"))}
    truth_file = _truth_file(result, folder)
    if replace_truth or not truth_file.exists():
        files[truth_file] = content_for(truth_file, _without(example_maps, "map"))
    return files


def shown_examples(result: Result, folder: Path) -> list[tuple[Example, SampleScore]]:
    """Return each example with its truth, its map and its score.

    One that is not of an input which the result scored is dropped.
    """
    truth_file = _truth_file(result, folder)
    method_file = _method_file(result, folder)
    if not (may_be_shown(result) and truth_file.exists() and method_file.exists()):
        return []
    truths = {(example.trial, example.index): example for example in _read(truth_file).examples}
    maps = {(example.trial, example.index): example for example in _read(method_file).examples}
    scored = {trial.name: trial.scores.samples for trial in result.trials if trial.counted and trial.scores}
    shown = []
    for key, example in truths.items():
        samples = scored.get(example.trial)
        if key in maps and samples and example.index in samples.indices and example.truth and maps[key].map:
            score = samples[samples.indices.index(example.index)]
            shown.append((example.model_copy(update={"map": maps[key].map}), score))
    return shown


def _read(file: Path) -> ExampleMaps:
    example_maps = read_record(ExampleMaps, file)
    for example in example_maps.examples:
        for part in (example.truth, example.map):
            if part and not all(picture.startswith(_PNG) for picture in part.pictures):
                raise BenchmarkError(f"{file} is damaged: one of its pictures is not a PNG file.")
    return example_maps


def _without(example_maps: ExampleMaps, part: str) -> ExampleMaps:
    return ExampleMaps(examples=tuple(example.model_copy(update={part: None}) for example in example_maps.examples))


def _method_file(result: Result, folder: Path) -> Path:
    return folder / "examples" / board_name(result) / f"{slug(result.method.label)}.json.gz"


def _truth_file(result: Result, folder: Path) -> Path:
    """Return the path of a board's inputs and truths. No method's file has this name, since a slug has no dot."""
    return folder / "examples" / board_name(result) / "inputs.truth.json.gz"
