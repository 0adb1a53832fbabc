from pathlib import Path
from typing import Annotated

from typer import Option

from .._core.errors import BenchmarkError
from . import options


def compare(
    task: Annotated[str, Option("--task", metavar="NAME", help="A task, NAME@VERSION or FILE.toml.")],
    method: Annotated[list[str], Option("--method", metavar="METHOD", help="As in evaluate; one for each column.")],
    out: options.FigureFile = Path("comparison.pdf"),
    trial: Annotated[str | None, Option("--trial", metavar="NAME", help="Which model. Default: the first.")] = None,
    rows: Annotated[
        str | None, Option("--rows", metavar="N,N,...", help="Which of its inputs, from 0. Default: 0,1,2,3.")
    ] = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    samples: options.Samples = None,
    device: options.Device = "auto",
    debug: options.Debug = False,
) -> None:
    """Draw one figure with the same inputs as rows, and methods as columns."""
    kind = options.figure_kind(out)
    try:
        chosen = None if rows is None else [int(each) for each in rows.split(",")]
    except ValueError:
        raise BenchmarkError(f"--rows {rows}: give positions with commas between them, such as 0,2,5.") from None

    from .._api.comparing import compare_methods
    from .._api.trial import load_trial
    from .._core.files import write_atomically
    from .._reporting.figures import PRINT_DPI, as_file

    opened = load_trial(
        task,
        trial,
        data=options.data_paths(data),
        text_column=text_column,
        encoding=encoding,
        samples=samples,
        device=device,
    )
    write_atomically(out.expanduser(), as_file(compare_methods(opened, method, chosen), kind, PRINT_DPI))
    print(f"Wrote {out}, from trial {opened.name}")
