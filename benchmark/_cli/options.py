"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .._core.errors import BenchmarkError

Tasks = Annotated[list[str] | None, Option("--task", metavar="NAME", help="A task; repeat for more.")]
Suite = Annotated[str | None, Option("--suite", metavar="NAME", help="A list of tasks. Default: quick.")]
Data = Annotated[
    list[str] | None, Option("--data", metavar="SOURCE=PATH", help="Where a source is; repeat for more.")
]
Trials = Annotated[int | None, Option("--trials", metavar="N", help="Only the first N trials of each task.")]
Device = Annotated[str, Option("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Retrain = Annotated[bool, Option("--retrain", help="Train the models afresh.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Where to save. Default: in the cache.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of tables.")]
Debug = Annotated[bool, Option("--debug", help="Show tracebacks.")]


def data_paths(given: list[str] | None) -> dict[str, str]:
    paths: dict[str, str] = {}
    for item in given or ():
        name, _, path = item.partition("=")
        if not (name and path):
            raise BenchmarkError(f"--data {item}: write SOURCE=PATH, such as --data cub=CUB_200_2011.")
        if paths.setdefault(name, path) != path:
            raise BenchmarkError(f"--data {name} is given twice, with different paths.")
    return paths
