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
            help="A name, file.py[:object], module:object, maps:DIR or all; repeat for more. "
            "Brackets set parameters: 'smoothgrad[samples=10]'.",
        ),
    ],
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    metric: Annotated[
        list[str] | None, Option("--metric", metavar="METRIC", help="Add a column: file.py:function, or a name.")
    ] = None,
    samples: options.Samples = None,
    trials: options.Trials = None,
    seeds: options.Seeds = None,
    device: options.Device = "auto",
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = None,
    retrain: options.Retrain = False,
    force: Annotated[bool, Option("--force", help="Run the methods again, even if their scores are cached.")] = False,
    dry_run: options.DryRun = False,
    out: options.Out = None,
    save_maps: Annotated[bool, Option("--save-maps", help="Save every map beside the results.")] = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Score methods, training whatever models the cache lacks."""
    from .._reporting.console import ConsoleProgress
    from .._reporting.evaluation import Evaluation
    from .._reporting.table import printable
    from .._running.run import Run

    run = Run(
        request=options.request(task, suite, data, text_column, trials, samples, encoding=encoding, seeds=seeds),
        progress=ConsoleProgress(),
        device=device,
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
        retrain=retrain,
        force=force,
        out=out,
        save_maps=save_maps,
        metrics=metric or (),
        debug=debug,
    )
    if dry_run:
        options.print_outlooks(run.dry_run(method), as_json)
        return
    evaluation = Evaluation(*run.evaluate(method))
    print(
        json.dumps({"format_version": 1, "path": str(evaluation.path), "rows": evaluation.rows})
        if as_json
        else evaluation
    )
    failures = {row["method"]: row["reason"] for row in evaluation.rows if row["status"] == "failed"}
    for label, reason in failures.items():
        print(printable(f"Error: method {label} failed: {reason}"), file=sys.stderr)
    if failures:
        raise Exit(1)
