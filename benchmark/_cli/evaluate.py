import json
from typing import Annotated

from typer import Option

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
    details: Annotated[bool, Option("--details", help="Print every metric's table, in place of the summary.")] = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Score methods, training whatever models the cache lacks."""
    from .._reporting.console import ConsoleProgress
    from .._reporting.evaluation import Evaluation
    from .._reporting.report import Report
    from .._reporting.screen import screen
    from .._running.run import Run
    from .._running.run_folder import RunFolder
    from .next_step import next_command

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
    results, path = run.evaluate(method)
    if as_json:
        print(json.dumps({"format_version": 1, "path": str(path), "rows": Evaluation(results, path).rows}))
    elif details:
        print(Evaluation(results, path))
    else:
        report = Report(RunFolder(path), None, results).write_html(path, with_plots=False)
        print(screen(results, report, next_command(results, method, data or ())))
    options.exit_on_failures(results)
