"""Tables about trials, which need no method: the work that they would take, their certificates, a study's means."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from .._contracts.metric import ATTR, MetricInfo
from .._contracts.task import Plot
from .._engine.estimate import BASIS, WorkEstimate, duration
from .._store.records import Certificates, Result, TrialResult
from .table import Cell, Number, Row, Score, Table, Value
from .wording import certification_notes, task_title

_SHARE = MetricInfo(name="share", range=(0, 1))
_MOST_NAMED = 5


def dry_run_table(estimates: Sequence["WorkEstimate"]) -> Table:
    numbers = [
        (len(each.cached), len(each.to_train), each.to_score, each.seconds, each.megabytes) for each in estimates
    ]
    named = [
        *zip([each.task for each in estimates], numbers, strict=True),
        ("total", [*map(sum, zip(*numbers, strict=True))]),
    ]
    rows = [
        [name, str(cached), str(train), str(score), duration(seconds), f"{megabytes:,.0f} MB"]
        for name, (cached, train, score, seconds, megabytes) in named
    ]
    notes = []
    for each in estimates:
        if each.to_train:
            more = f" and {len(each.to_train) - _MOST_NAMED} more" if len(each.to_train) > _MOST_NAMED else ""
            notes.append(f"{each.task} would train {', '.join(each.to_train[:_MOST_NAMED])}{more}")
    header = ["Task", "Cached models", "To train", "Trials to score", "Time", "Disk"]
    return Table(header, rows, notes=[*notes, BASIS], rule_before=len(estimates))


def certificate_table(record: Result | Certificates) -> Table:
    measured = list(dict.fromkeys(name for trial in record.trials for name in trial.certificate.measurements))
    confirming = any(trial.certificate.confirmed is not None for trial in record.trials)
    rows: list[Row] = []
    for trial in record.trials:
        certificate, measurements = trial.certificate, trial.certificate.measurements
        rows.append(
            [
                trial.name,
                certificate.certified,
                *map(_share, (certificate.accuracy, certificate.bar, certificate.natural_accuracy)),
                _p_value(certificate.p_value),
                _share(certificate.flip_rate),
                Number(certificate.held_out, "d"),
                *([_share(certificate.confirmed)] if confirming else []),
                *(Number(measurements[name], ".3f") if name in measurements else None for name in measured),
            ]
        )
    header = ["Trial", "Certified", "Accuracy", "Bar", "Natural", "p", "Flip rate", "Held out"]
    if confirming:
        header.append("Confirmed")
    return Table([*header, *measured], rows, task_title(record), certification_notes(record), left=2)


def _share(fraction: float | None) -> Value:
    return None if fraction is None else Score(fraction, _SHARE)


def _p_value(p: float | None) -> Value:
    if p is None:
        return None
    return "<1e-9" if p < 1e-9 else Number(p, ".1g")


def trial_value(trial: TrialResult, name: str, *, of_chance: bool = False) -> Any:
    """A factor, a measurement or a metric's mean, or None where the trial has no such thing."""
    known = {**trial.certificate.measurements, "accuracy": trial.certificate.accuracy, **trial.factors}
    if name == "region":
        return trial_value(trial, ATTR, of_chance=True)
    if name in known and not of_chance:
        return known[name]
    samples = trial.scores.samples if trial.scores else ()
    scores = [(sample.chance if of_chance else sample.metrics).get(name) for sample in samples]
    return fmean(score or 0 for score in scores) if scores and None not in scores else None


def scale(label: str) -> int:
    return 100 if "%" in label else 1


def experiment_tables(record: Certificates) -> list[Table]:
    """For plots of the models' own measurements."""
    plots = [plot for plot in record.task.plots if trial_value(record.trials[0], plot.y) is not None]
    return [_means(record.task.name, plot, record.trials) for plot in plots]


def _means(task: str, plot: Plot, trials: Sequence[TrialResult]) -> Table:
    cells: dict[tuple[str, str], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        name = (trial.manipulation, str(trial_value(trial, plot.series or "") or ""))
        cells[name][trial_value(trial, plot.x)].append(trial_value(trial, plot.y) * scale(plot.y_label))
    columns = sorted({x for row in cells.values() for x in row})
    rows: list[Row] = [[*name, *(_mean_and_spread(row[x]) for x in columns)] for name, row in cells.items()]
    header = ["", (plot.series or "").capitalize(), *(f"{x:g}" for x in columns)]
    return Table(header, rows, f"{task}: {plot.title}", ["Mean (standard deviation) over seeds."], left=2)


def _mean_and_spread(values: Sequence[float]) -> Cell:
    if not values:
        return Cell(None)
    return Cell(Number(fmean(values), ".2f"), remark=f"({stdev(values):.2f})" if len(values) > 1 else "")
