from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def export(
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where to write a folder for each task.")],
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    samples: options.Samples = None,
    trials: options.Trials = None,
    device: options.Device = "auto",
    debug: options.Debug = False,
) -> None:
    """Write each trial's inputs and model, for a method that runs in another environment."""
    from .._core.store import Store
    from .._exporting.export import export
    from .._reporting.console import ConsoleProgress
    from .._running.devices import check_device
    from .._running.steps import Workplace

    check_device(device)
    place = Workplace(Store(), device, ConsoleProgress())
    jobs = options.request(task, suite, data, text_column, trials, samples, encoding=encoding).jobs(
        place.store, place.progress
    )
    for line in export(jobs, out.expanduser(), place):
        print(line)
    print("Each trial's README.txt says how to add its maps.")
    print(f"Then run `benchmark evaluate --method maps:{out}` with the same tasks and options.")
