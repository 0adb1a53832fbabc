"""Options that several commands share."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from .._base.errors import BenchmarkError

if TYPE_CHECKING:
    from .._engine.estimate import WorkEstimate
    from .._engine.plan.jobs import Request
    from .._store.records import Result

Tasks = Annotated[
    list[str] | None, Option("--task", metavar="NAME", help="A task, NAME@VERSION or FILE.toml; repeat for more.")
]
Suite = Annotated[str | None, Option("--suite", metavar="NAME", help="A list of tasks. Default: quick.")]
Data = Annotated[list[str] | None, Option("--data", metavar="SOURCE=PATH", help="A source's path; repeat for more.")]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="NAME",
        help="Your own model, as it is: timm:NAME, torchvision:NAME, transformers:NAME or file.py:factory.",
    ),
]
Trials = Annotated[int | None, Option("--trials", metavar="N", help="Run only the first N trials of each task.")]
Seeds = Annotated[int | None, Option("--seeds", metavar="N", help="Add models, up to N for each manipulation.")]
Samples = Annotated[int | None, Option("--samples", metavar="N", help="Inputs explained in each trial.")]
Device = Annotated[str, Option("--device", metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
TextColumn = Annotated[str | None, Option("--text-column", metavar="NAME", help="Which column of your texts to read.")]
Encoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="Of your text files. Default: detected.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether your table's first row names its columns.", show_default=False),
]
Axes = Annotated[
    str | None, Option("--axes", metavar="A,B,C", help="What your array's axes are, such as series,channels,time.")
]
Jobs = Annotated[
    int | None,
    Option("--jobs", metavar="N", help="Processes on this machine. Default: one per core for small models on a CPU."),
]
Scheduler = Annotated[str | None, Option("--scheduler", metavar="ADDRESS", help="A Dask cluster to run on.")]
Timeout = Annotated[
    float | None, Option("--timeout", metavar="S", help="Fail a method that takes longer on one trial.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Only print the planned work, with its time and disk use.")]
Retrain = Annotated[bool, Option("--retrain", help="Train the models afresh.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Where to save. Default: in the cache.")]
FigureFile = Annotated[Path, Option("--out", metavar="FILE", help="The figure: a .pdf, .svg or .png file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of tables.")]
Debug = Annotated[bool, Option("--debug", help="Show tracebacks.")]


def data_paths(given: list[str] | None) -> dict[str, str]:
    paths: dict[str, str] = {}
    for item in given or ():
        name, _, path = item.partition("=")
        if not (name and path):
            raise BenchmarkError(f"--data {item}: write SOURCE=PATH, such as --data cub=CUB_200_2011.")
        if name in paths and paths[name] != path:
            raise BenchmarkError(f"--data {name} is given twice, with different paths.")
        paths[name] = path
    return paths


def request(
    task: list[str] | None,
    suite: str | None,
    data: list[str] | None,
    text_column: str | None = None,
    trials: int | None = None,
    samples: int | None = None,
    encoding: str | None = None,
    seeds: int | None = None,
    header: bool | None = None,
    axes: str | None = None,
    model: str | None = None,
) -> "Request":
    from .._engine.plan.jobs import Request

    return Request(
        tasks=task or (),
        suite=suite,
        data=data_paths(data),
        text_column=text_column,
        trials=trials,
        samples=samples,
        encoding=encoding,
        seeds=seeds,
        header=header,
        axes=axes,
        model=model,
    )


def figure_kind(file: Path) -> str:
    kind = file.suffix.lower().removeprefix(".")
    if kind not in ("pdf", "svg", "png"):
        raise BenchmarkError(f"--out {file}: the figure's name must end in .pdf, .svg or .png.")
    return kind


def exit_on_failures(results: Sequence["Result"]) -> None:
    from .._base.text import printable

    failures = {result.method.label: result.reason for result in results if result.status == "failed"}
    for label, reason in failures.items():
        print(printable(f"Error: method {label} failed: {reason}"), file=sys.stderr)
    if failures:
        raise Exit(1)


def print_estimates(estimates: Sequence["WorkEstimate"], as_json: bool) -> None:
    from .._views.trial_tables import dry_run_table

    if as_json:
        rows = [asdict(estimate) for estimate in estimates]
        print(json.dumps({"format_version": 1, "rows": rows}))
    else:
        print(dry_run_table(estimates).text())
