"""The sentences that let a table stand alone: its data, models, metrics, sample size and tests."""

from collections.abc import Iterable, Sequence

from .._contracts.metric import MetricInfo
from .._scores.comparison import headline_means
from .._scores.standings import TaskStandings
from .names import data_name, model_name, task_heading


def definition(metric: MetricInfo) -> str:
    """Return the first sentence of a metric's legend, which defines it."""
    if not metric.legend:
        return ""
    return metric.legend.partition(". ")[0].rstrip(".") + "."


def definitions(metrics: Iterable[MetricInfo]) -> list[str]:
    return [definition(metric) for metric in metrics if metric.legend]


def setting_sentence(standings: TaskStandings, *, named: bool) -> str:
    """Say which data and models a task has, and how much evidence. `named` puts the task's heading first."""
    result = standings.scored[0].result
    summary = standings.scored[0].summary
    models = sum(trial.counted for trial in result.trials)
    units: set[str] = set()
    for stratum in headline_means(result).values():
        units.update(stratum)
    if standings.task.across_models:
        intervals_over = "models"
    elif summary.interval_over == "samples":
        intervals_over = "inputs"
    elif standings.task.pretrained:
        intervals_over = f"{len(units)} independent groups of inputs"
    else:
        intervals_over = f"{len(units)} independent training runs"
    sentence = (
        f"Data: {data_name(result.source)}. Model: {model_name(result.task)}. "
        f"n = {summary.samples:,} maps from {models} model{'' if models == 1 else 's'}, "
        f"with intervals over {intervals_over}."
    )
    return f"{task_heading(result.task)}. {sentence}" if named else sentence


def tasks_note(tasks: Sequence[TaskStandings]) -> str:
    """Name the tasks and their versions."""
    names = []
    for standings in tasks:
        remarks = []
        if standings.reference.source.stand_in:
            remarks.append("on demo data")
        if not standings.task.complete:
            remarks.append("not at its full size")
        name = f"{standings.task.name}@{standings.task.version}"
        if remarks:
            name += f" ({', '.join(remarks)})"
        names.append(name)
    return f"attribution-benchmark task{'s' if len(names) > 1 else ''}: {', '.join(names)}."
