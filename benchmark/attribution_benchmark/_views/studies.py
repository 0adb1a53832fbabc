"""The numbers of a study: each trial as a point, and a table of their means."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from .._contracts.metric import ATTR
from .._contracts.task import Plot
from .._store.records import Certificates, TrialResult
from .table import Table


def value(trial: TrialResult, name: str, *, of_chance: bool = False) -> Any:
    """A factor, a measurement or a metric's mean, or None where the trial has no such thing."""
    known = {**trial.certificate.measurements, "accuracy": trial.certificate.accuracy, **trial.factors}
    if name == "region":
        return value(trial, ATTR, of_chance=True)
    if name in known and not of_chance:
        return known[name]
    samples = trial.scores.samples if trial.scores else ()
    scores = [(sample.chance if of_chance else sample.metrics).get(name) for sample in samples]
    return fmean(score or 0 for score in scores) if scores and None not in scores else None


def scale(label: str) -> int:
    return 100 if "%" in label else 1


def experiment_tables(record: Certificates) -> list[Table]:
    """For plots of the models' own measurements, which need no method."""
    plots = [plot for plot in record.task.plots if value(record.trials[0], plot.y) is not None]
    return [_means(record.task.name, plot, record.trials) for plot in plots]


def _means(task: str, plot: Plot, trials: Sequence[TrialResult]) -> Table:
    cells: dict[tuple[str, str], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        row = (trial.manipulation, str(value(trial, plot.series or "") or ""))
        cells[row][value(trial, plot.x)].append(value(trial, plot.y) * scale(plot.y_label))
    columns = sorted({x for row in cells.values() for x in row})
    rows = [[*name, *(_mean_and_spread(row[x]) for x in columns)] for name, row in cells.items()]
    header = ["", (plot.series or "").capitalize(), *(f"{x:g}" for x in columns)]
    return Table(header, rows, f"{task}: {plot.title}", ["Mean (standard deviation) over seeds."], left=2)


def _mean_and_spread(values: Sequence[float]) -> str:
    if not values:
        return "-"
    return f"{fmean(values):.2f}" + (f" ({stdev(values):.2f})" if len(values) > 1 else "")
