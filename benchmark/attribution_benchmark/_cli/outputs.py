"""The commands that write something to look at or to take away: report, compare, preview and export."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._base.errors import BenchmarkError
from .._base.extras import require_extra
from . import options
from .startup import import_once


def report(
    run: Annotated[Path | None, Argument(metavar="[RUN]", help="A run's folder. Default: the latest run.")] = None,
    kind: Annotated[
        str, Option("--format", metavar="NAME", help="html; or text, markdown, latex, paper or csv on standard output.")
    ] = "html",
    against: Annotated[
        str | None,
        Option("--against", metavar="METHOD", help="Add paired differences from this method, yours or published."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option("--method", metavar="METHOD", help="With --format paper: a row. Default: yours and the main baselines."),
    ] = None,
    metric: Annotated[
        list[str] | None, Option("--metric", metavar="NAME", help="With --format paper: a column, such as recall.")
    ] = None,
    budget: Annotated[
        list[int] | None, Option("--budget", metavar="N", help="With --format paper: a group of rows: 5, 50 or 500.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Where to write. Default: the run's folder.")
    ] = None,
    debug: options.Debug = False,
) -> None:
    """Turn a run into an HTML report with figures, or into tables for a paper."""
    from .._base.files import files_under, write_atomically
    from .._store.cache import Store
    from .._store.run_folder import RunFolder
    from .._views.latex import glyph_warning
    from .._views.paper_rows import Selection
    from .._views.report import FORMATS, Report

    if kind not in FORMATS:
        raise BenchmarkError.unknown("format", kind, FORMATS)
    if kind != "paper" and (method or metric or budget):
        raise BenchmarkError("--method, --metric and --budget choose from a table for a paper. Add --format paper.")
    folder = RunFolder(run) if run else RunFolder.latest(Store())
    run_report = Report(folder, Selection(method or (), metric or (), budget or (), against))
    if out:
        out = out.expanduser()
    if kind == "html":
        in_the_cache = out is None and folder.path.is_relative_to(Store().home / "runs")
        files_before = set(files_under(folder.path)) if in_the_cache else set()
        page = run_report.write_html(out or folder.path)
        print(f"Wrote {page}, and its figures as PNG and PDF beside it")
        if in_the_cache:
            Store().record_making(set(files_under(folder.path)) - files_before)
        return
    tables = run_report.tables(kind)
    if out:
        file = out / f"report.{FORMATS[kind]}"
        write_atomically(file, f"{tables}\n".encode())
        print(f"Wrote {file}")
    else:
        print(tables)
    warning = glyph_warning(tables) if FORMATS[kind] == "tex" else None
    if warning:
        print(f"Warning: {warning}", file=sys.stderr)


def compare(
    method: Annotated[list[str], Option("--method", metavar="METHOD", help="As in evaluate; one for each column.")],
    task: Annotated[str | None, Option("--task", metavar="NAME", help="A task, NAME@VERSION or FILE.toml.")] = None,
    model: options.Model = None,
    out: options.FigureFile = Path("comparison.pdf"),
    trial: Annotated[str | None, Option("--trial", metavar="NAME", help="Which model. Default: the first.")] = None,
    rows: Annotated[
        str | None, Option("--rows", metavar="N,N,...", help="Which of its inputs, from 0. Default: 0,1,2,3.")
    ] = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    axes: options.Axes = None,
    samples: options.Samples = None,
    device: options.Device = "auto",
    debug: options.Debug = False,
) -> None:
    """Draw one figure with the same inputs as rows, and methods as columns."""
    kind = options.figure_kind(out)
    if task is None and model is None:
        raise BenchmarkError("Give --task, or your own model as --model with its --data.")
    try:
        chosen = None if rows is None else [int(row) for row in rows.split(",")]
    except ValueError:
        raise BenchmarkError(f"--rows {rows}: give positions with commas between them, such as 0,2,5.") from None

    import_once([task] if task else [], methods=method)
    from .._api.trial import compare_methods, load_trial
    from .._base.files import write_atomically
    from .._views.figures import PRINT_DPI, as_file

    opened = load_trial(
        task,
        trial,
        model=model,
        data=options.data_paths(data),
        text_column=text_column,
        encoding=encoding,
        header=header,
        axes=axes,
        samples=samples,
        device=device,
    )
    file = out.expanduser()
    figure = compare_methods(opened, method, chosen)
    write_atomically(file, as_file(figure, kind, PRINT_DPI))
    print(f"Wrote {out}, from trial {opened.name}")


def preview(
    task: options.Tasks = None,
    suite: options.Suite = None,
    model: options.Model = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    axes: options.Axes = None,
    samples: Annotated[int, Option("--samples", metavar="N", help="Inputs shown for each trial.")] = 4,
    trials: options.Trials = 5,
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where to write pictures.")] = Path(),
    debug: options.Debug = False,
) -> None:
    """Show a task's modified data, with the regions marked. Trains nothing."""
    from .._engine.step import Runtime
    from .._store.cache import Store
    from .._views.console import ConsoleProgress

    runtime = Runtime(Store(), "cpu", ConsoleProgress())
    request = options.request(
        task, suite, data, text_column, trials, samples, encoding=encoding, header=header, axes=axes, model=model
    )
    jobs = request.jobs(runtime.store, runtime.progress)

    from .._api.preview import preview_job

    print("\n\n".join(preview_job(job, out.expanduser(), runtime) for job in jobs))


def export(
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where to write a folder for each task.")],
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    axes: options.Axes = None,
    samples: options.Samples = None,
    trials: options.Trials = None,
    device: options.Device = "auto",
    debug: options.Debug = False,
) -> None:
    """Write each trial's inputs and model, for a method that runs in another environment."""
    require_extra("onnx", "benchmark export")

    from .._api.export import export
    from .._engine.devices import check_device
    from .._engine.step import Runtime
    from .._store.cache import Store
    from .._views.console import ConsoleProgress

    check_device(device)
    runtime = Runtime(Store(), device, ConsoleProgress())
    request = options.request(
        task, suite, data, text_column, trials, samples, encoding=encoding, header=header, axes=axes
    )
    jobs = request.jobs(runtime.store, runtime.progress)
    for line in export(jobs, out.expanduser(), runtime):
        print(line)
    print("Each trial's README.txt says how to add its maps.")
    print(f"Then run `benchmark evaluate --method maps:{out}` with the same tasks and options.")
