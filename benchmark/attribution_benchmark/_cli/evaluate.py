"""The commands that make a run: evaluate, sweep and train."""

import json
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from .._base.errors import BenchmarkError
from . import options
from .startup import import_once

if TYPE_CHECKING:
    from .._store.records import Result


def evaluate(
    context: Context,
    unfinished: Annotated[
        Path | None, Argument(metavar="[RUN]", help="With --resume: the run's folder. Default: the latest.")
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="METHOD",
            help="A name, file.py[:object], module:object, maps:DIR or all; repeat for more. "
            "Brackets set parameters: 'smoothgrad[samples=10]'.",
        ),
    ] = None,
    task: options.Tasks = None,
    suite: options.Suite = None,
    model: options.Model = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    axes: options.Axes = None,
    budget: Annotated[
        int | None,
        Option("--budget", metavar="N", help="Limit each method that takes a budget to N forward passes per input."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(
            "--metric",
            metavar="METRIC",
            help="Add a column: deletion, insertion, srg, another name, or file.py:function.",
        ),
    ] = None,
    samples: options.Samples = None,
    trials: options.Trials = None,
    seeds: options.Seeds = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = None,
    retrain: options.Retrain = False,
    force: Annotated[bool, Option("--force", help="Run built-in methods again, even if they are cached.")] = False,
    resume: Annotated[
        bool, Option("--resume", help="Continue an unfinished run of your own method, with the options that it had.")
    ] = False,
    dry_run: options.DryRun = False,
    out: options.Out = None,
    save_maps: Annotated[bool, Option("--save-maps", help="Save every map beside the results.")] = False,
    details: Annotated[bool, Option("--details", help="Print every metric's table, in place of the summary.")] = False,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Score methods, training whatever models the cache lacks."""
    if unfinished and not resume:
        raise BenchmarkError(f"Unexpected argument {unfinished}. Name a method with --method, or add --resume.")
    if resume and not method:
        _repeat_unfinished(context, unfinished)
        return
    if not method:
        raise BenchmarkError("Give at least one method, such as --method shap. `benchmark list methods` has them all.")

    import_once(task, suite, method, default_suite=model is None)
    from .._engine.run import Run
    from .._views.console import ConsoleProgress
    from .._views.evaluation import Evaluation
    from .._views.next_command import next_command
    from .._views.report import write_run_report
    from .._views.screen import Screen

    run = Run(
        request=options.request(task, suite, data, text_column, trials, samples, encoding, seeds, header, axes, model),
        progress=ConsoleProgress(),
        budget=budget,
        device=device,
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
        retrain=retrain,
        force=force,
        out=out,
        save_maps=save_maps,
        metrics=metric or (),
        resume=unfinished or resume,
        options=_options_of(context),
        can_resume=True,
        debug=debug,
    )
    if dry_run:
        options.print_estimates(run.dry_run(method), as_json)
        return
    prints_summary = not (as_json or details)
    screen = Screen()

    def print_tables(finished: Sequence["Result"]) -> None:
        print(screen.tables_of(finished), end="", flush=True)

    results, path = run.evaluate(method, print_tables if prints_summary else None)
    # A folder that the user names may hold other runs too. One in the cache gets a report only if the screen names it.
    page = None
    if out or prints_summary:
        page = write_run_report(path, results, run.progress)
    if page and page.is_relative_to(run.store.home / "runs") and out is None:
        run.store.record_making([page])
    if as_json:
        print(json.dumps({"format_version": 1, "path": str(path), "rows": Evaluation(results, path).rows}))
    elif details:
        print(Evaluation(results, path))
    elif page:
        print(screen.ending(page, next_command(screen.tasks, method, data or ())))
    options.exit_on_failures(results)


def _options_of(context: Context) -> dict[str, Any]:
    """Return the options that a resumed run repeats, as JSON values."""
    # A resumed run keeps its folder, and must not set aside what it has done.
    not_repeated = ("unfinished", "resume", "out", "force", "retrain")
    return {name: value for name, value in context.params.items() if name not in not_repeated}


def _repeat_unfinished(context: Context, path: Path | None) -> None:
    """Run `evaluate` again as it was started, with any options that are given now in place of the earlier ones."""
    from .._store.cache import Store
    from .._store.unfinished import require_unfinished

    out = context.params["out"]
    if out:
        out = Path(out)
    run = require_unfinished(Store(), path or out)
    if run.options is None:
        raise BenchmarkError(f"The options of the run in {run.path} were not kept. Repeat its command with --resume.")
    for name, value in run.options.items():
        source = context.get_parameter_source(name)
        if source and source.name == "DEFAULT":
            context.params[name] = value
    if out:
        out = out.absolute()  # the working folder is about to change
    context.params.update(unfinished=Path(run.path), out=out)
    with chdir(run.working_folder):
        evaluate(context, **context.params)


def sweep(
    method: Annotated[str, Option("--method", metavar="METHOD", help="One method, as in evaluate.")],
    over: Annotated[
        str, Option("--over", metavar="NAME=V,V,...", help="Its parameter, and the values: samples=1,10,100.")
    ],
    task: options.Tasks = None,
    suite: options.Suite = None,
    out: options.FigureFile = Path("sweep.pdf"),
    model: options.Model = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    axes: options.Axes = None,
    samples: options.Samples = None,
    trials: options.Trials = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    debug: options.Debug = False,
) -> None:
    """Score a method at several values of one parameter, and plot the score against it and against cost."""
    import_once(task, suite, [method], default_suite=model is None)
    from .._base.files import write_atomically
    from .._engine.run import Run
    from .._methods.reference import variants
    from .._views.console import ConsoleProgress
    from .._views.figures import PRINT_DPI, as_file
    from .._views.sweep import curves_of, sweep_figure, sweep_table

    kind = options.figure_kind(out)
    parameter, references = variants(method, over)
    request = options.request(
        task, suite, data, text_column, trials, samples, encoding=encoding, header=header, axes=axes, model=model
    )
    run = Run(request=request, progress=ConsoleProgress(), device=device, jobs=jobs, timeout=timeout, debug=debug)
    results, path = run.evaluate(references)
    options.exit_on_failures(results)
    curves = curves_of(results, parameter)
    print("\n\n".join(sweep_table(parameter, curve).text() for curve in curves))
    write_atomically(out.expanduser(), as_file(sweep_figure(parameter, curves), kind, PRINT_DPI))
    print(f"\nWrote {out}. The results are in {path}")
    print("For a table in LaTeX, run `benchmark report --format paper`.")


def train(
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    axes: options.Axes = None,
    trials: options.Trials = None,
    seeds: options.Seeds = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    retrain: options.Retrain = False,
    dry_run: options.DryRun = False,
    out: options.Out = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Train and certify models, without scoring a method."""
    import_once(task, suite, default_suite=True)
    from .._engine.run import Run
    from .._views.console import ConsoleProgress
    from .._views.trial_tables import certificate_table, experiment_tables

    run = Run(
        request=options.request(
            task, suite, data, text_column, trials, encoding=encoding, header=header, axes=axes, seeds=seeds
        ),
        progress=ConsoleProgress(),
        device=device,
        jobs=jobs,
        scheduler=scheduler,
        retrain=retrain,
        out=out,
    )
    if dry_run:
        options.print_estimates(run.dry_run(None), as_json)
        return
    records, path = run.train()
    if as_json:
        rows = []
        for record in records:
            for trial in record.trials:
                certificate = trial.certificate.as_json()
                rows.append({"task": record.task.name, "trial": trial.name, "weights": trial.weights, **certificate})
        print(json.dumps({"format_version": 1, "path": str(path), "rows": rows}))
        return
    tables = []
    for record in records:
        tables += experiment_tables(record) or [certificate_table(record)]
    print(*(table.text() for table in tables), f"Certificates saved in {path}", sep="\n\n")
