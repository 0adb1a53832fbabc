from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._core.errors import BenchmarkError
from . import options


def report(
    run: Annotated[Path | None, Argument(metavar="[RUN]", help="A run's folder. Default: the latest run.")] = None,
    kind: Annotated[
        str, Option("--format", metavar="NAME", help="html; or text, markdown, latex, paper or csv on standard output.")
    ] = "html",
    against: Annotated[
        str | None, Option("--against", metavar="METHOD", help="Add paired differences from it.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Where to write. Default: the run's folder.")
    ] = None,
    debug: options.Debug = False,
) -> None:
    """Turn a run into an HTML report with figures, or into tables for a paper."""
    from .._core.files import write_atomically
    from .._core.store import Store
    from .._reporting.report import FORMATS, Report
    from .._running.run_folder import RunFolder

    if kind not in FORMATS:
        raise BenchmarkError.unknown("format", kind, FORMATS)
    folder = RunFolder(run) if run else RunFolder.latest(Store())
    made = Report(folder, against)
    if kind == "html":
        print(f"Wrote {made.write_html(out or folder.path)}, and its figures as PNG and PDF beside it")
    elif out:
        file = out / f"report.{FORMATS[kind]}"
        write_atomically(file, f"{made.tables(kind)}\n".encode())
        print(f"Wrote {file}")
    else:
        print(made.tables(kind))
