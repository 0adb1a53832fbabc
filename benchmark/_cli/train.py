import json

from . import options


def train(
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    encoding: options.Encoding = None,
    trials: options.Trials = None,
    seeds: options.Seeds = None,
    device: options.Device = "auto",
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    retrain: options.Retrain = False,
    dry_run: options.DryRun = False,
    out: options.Out = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Train and certify models, without scoring a method."""
    from .._reporting.console import ConsoleProgress
    from .._reporting.score_tables import certificate_table
    from .._reporting.studies import experiment_tables
    from .._running.run import Run

    run = Run(
        request=options.request(task, suite, data, text_column, trials, encoding=encoding, seeds=seeds),
        progress=ConsoleProgress(),
        device=device,
        jobs=jobs,
        scheduler=scheduler,
        retrain=retrain,
        out=out,
    )
    if dry_run:
        options.print_outlooks(run.dry_run(None), as_json)
        return
    records, path = run.train()
    if as_json:
        rows = [
            {"task": record.task.name, "trial": trial.name, "weights": trial.weights, **trial.certificate.as_json()}
            for record in records
            for trial in record.trials
        ]
        print(json.dumps({"format_version": 1, "path": str(path), "rows": rows}))
        return
    tables = [table for record in records for table in experiment_tables(record) or [certificate_table(record)]]
    print(*(table.text() for table in tables), f"Certificates saved in {path}", sep="\n\n")
