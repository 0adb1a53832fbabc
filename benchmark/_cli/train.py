import json

from . import options


def train(
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    trials: options.Trials = None,
    device: options.Device = "auto",
    retrain: options.Retrain = False,
    out: options.Out = None,
    as_json: options.Json = False,
    debug: options.Debug = False,
) -> None:
    """Train and certify models, without scoring a method."""
    from .._reporting.console import ConsoleProgress
    from .._reporting.score_tables import certificate_table
    from .._running.allocator import keep_freed_memory
    from .._running.plan import Selection
    from .._running.run import Run

    keep_freed_memory()
    selection = Selection(tasks=task or (), suite=suite, data=options.data_paths(data), trials=trials)
    records, path = Run(
        selection=selection, progress=ConsoleProgress(), device=device, retrain=retrain, out=out
    ).train()
    if as_json:
        rows = [
            {
                "task": record.task.name,
                "trial": trial.name,
                "weights": trial.weights,
                **trial.certificate.as_json(),
            }
            for record in records
            for trial in record.trials
        ]
        print(json.dumps({"format_version": 1, "path": str(path), "rows": rows}))
    else:
        print(
            *(certificate_table(record).text() for record in records),
            f"Certificates saved in {path}",
            sep="\n\n",
        )
