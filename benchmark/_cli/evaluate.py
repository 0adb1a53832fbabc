import json
import sys
from typing import Annotated

from typer import Exit, Option

from . import options


def evaluate(
    method: Annotated[
        list[str],
        Option(
            "--method",
            metavar="METHOD",
            help="A name, file.py[:object], module:object or all; repeat for more. "
            "Brackets set parameters: 'smoothgrad[samples=10]'.",
        ),
    ],
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    samples: Annotated[
        int | None, Option("--samples", metavar="N", help="Inputs explained in each trial.")
    ] = None,
    trials: options.Trials = None,
    device: options.Device = "auto",
    timeout: Annotated[
        float | None, Option("--timeout", metavar="S", help="Fail a method that takes longer on one trial.")
    ] = None,
    retrain: options.Retrain = False,
    force: Annotated[
        bool, Option("--force", help="Run the methods again, even if their scores are cached.")
    ] = False,
    out: options.Out = None,
    save_maps: Annotated[bool, Option("--save-maps", help="Save every map beside the results.")] = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Score methods, training whatever models the cache lacks."""
    from .._reporting.console import ConsoleProgress
    from .._reporting.table import printable
    from .._running.allocator import keep_freed_memory
    from .._running.plan import Selection
    from .._running.run import Run

    keep_freed_memory()
    selection = Selection(
        tasks=task or (), suite=suite, data=options.data_paths(data), samples=samples, trials=trials
    )
    run = Run(
        selection=selection,
        progress=ConsoleProgress(),
        device=device,
        timeout=timeout,
        retrain=retrain,
        out=out,
    )
    evaluation = run.evaluate(method, force=force, save_maps=save_maps, debug=debug)
    if as_json:
        print(json.dumps({"format_version": 1, "path": str(evaluation.path), "rows": evaluation.rows}))
    else:
        print(evaluation)
    failures = {row["method"]: row["reason"] for row in evaluation.rows if row["status"] == "failed"}
    for label, reason in failures.items():
        print(printable(f"Error: method {label} failed: {reason}"), file=sys.stderr)
    if failures:
        raise Exit(1)
