"""`benchmark.evaluate`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._core.progress import Progress
from ._reporting.console import ConsoleProgress
from ._reporting.evaluation import Evaluation
from ._running.plan import Selection
from ._running.run import Run


def evaluate(
    method: Any,
    *,
    task: str | Path | Iterable[str | Path] = (),
    suite: str | None = None,
    data: Mapping[str, str | Path] | None = None,
    text_column: str | None = None,
    samples: int | None = None,
    trials: int | None = None,
    device: str = "auto",
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    retrain: bool = False,
    force: bool = False,
    out: str | Path | None = None,
    save_maps: bool = False,
    progress: bool = True,
) -> Evaluation:
    """Score one method, or a list of them, as `benchmark evaluate` does; the keywords are its options.

    A method is anything that `--method` takes, or a function or class. Those run in this process and
    are never cached. Bad input raises BenchmarkError; a method that fails is a row of the result.
    """
    tasks = [task] if isinstance(task, str | Path) else list(task)
    run = Run(
        selection=Selection(
            tasks=tasks, suite=suite, data=data, text_column=text_column, samples=samples, trials=trials
        ),
        progress=ConsoleProgress() if progress else Progress(),
        device=str(device),
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
        force=force,
        save_maps=save_maps,
        retrain=retrain,
        out=None if out is None else Path(out),
    )
    methods = method if isinstance(method, list | tuple) else [method]
    return run.evaluate(methods)
