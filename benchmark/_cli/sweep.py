from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def sweep(
    method: Annotated[str, Option("--method", metavar="METHOD", help="One method, as in evaluate.")],
    over: Annotated[
        str, Option("--over", metavar="NAME=V,V,...", help="Its parameter, and the values: samples=1,10,100.")
    ],
    task: options.Tasks = None,
    suite: options.Suite = None,
    out: options.FigureFile = Path("sweep.pdf"),
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    samples: options.Samples = None,
    trials: options.Trials = None,
    device: options.Device = "auto",
    jobs: options.Jobs = 1,
    timeout: options.Timeout = None,
    debug: options.Debug = False,
) -> None:
    """Score a method at several values of one parameter, and plot the score against it and against cost."""
    from .._core.files import write_atomically
    from .._methods.reference import variants
    from .._reporting.console import ConsoleProgress
    from .._reporting.figures import PRINT_DPI, as_file
    from .._reporting.sweep import curves_of, sweep_figure, sweep_table
    from .._running.run import Run

    kind = options.figure_kind(out)
    parameter, references = variants(method, over)
    request = options.request(task, suite, data, text_column, trials, samples, encoding=encoding)
    run = Run(request=request, progress=ConsoleProgress(), device=device, jobs=jobs, timeout=timeout, debug=debug)
    results, path = run.evaluate(references)
    options.exit_on_failures(results)
    curves = curves_of(results, parameter)
    print("\n\n".join(sweep_table(parameter, curve).text() for curve in curves))
    write_atomically(out.expanduser(), as_file(sweep_figure(parameter, curves), kind, PRINT_DPI))
    print(f"\nWrote {out}. The results are in {path}")
