from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def preview(
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    samples: Annotated[int, Option("--samples", metavar="N", help="Inputs shown for each trial.")] = 4,
    trials: options.Trials = 5,
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where to write pictures.")] = Path(),
    debug: options.Debug = False,
) -> None:
    """Show a task's modified data, with the regions marked. Trains nothing."""
    from .._core.store import Store
    from .._reporting.console import ConsoleProgress
    from .._reporting.preview import preview
    from .._running.steps import Workplace

    place = Workplace(Store(), "cpu", ConsoleProgress())
    request = options.request(task, suite, data, text_column, trials, samples, encoding=encoding)
    print("\n\n".join(preview(job, out, place) for job in request.jobs(place.store, place.progress)))
