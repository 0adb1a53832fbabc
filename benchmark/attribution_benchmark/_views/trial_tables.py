"""Tables about trials, which need no method: the work that they would take, their certificates, a study's means."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

import numpy as np

from .._contracts.metric import ATTR, MetricInfo
from .._contracts.task import Plot
from .._engine.estimate import BASIS, WorkEstimate, duration
from .._store.records import Certificates, Result, TrialResult
from .table import Cell, Number, Row, Score, Table, Value
from .wording import certification_notes, task_title

_SHARE = MetricInfo(name="share", range=(0, 1))
_MOST_NAMED = 5
_CERTIFICATE = (
    "A model is certified if it is shown to rely on the manipulation. Accuracy (%) is on the held-out inputs, and must "
    "reach the threshold. p* is the best accuracy without the manipulation, and p tests that the model exceeds it. "
    "Flip rate: the share of predictions that follow when an input gets another class's manipulation."
)
_CONFIRMED = "Confirmed: the share of inputs on which the measured ground truth is clear."
_MEASURED = "The other columns are this task's own measurements of each model, which its page in the manual defines."


def dry_run_table(estimates: Sequence["WorkEstimate"]) -> Table:
    named_counts = []
    for estimate in estimates:
        counts = [len(estimate.cached), len(estimate.to_train), estimate.to_score, estimate.seconds, estimate.megabytes]
        named_counts.append((estimate.task, counts))
    columns = zip(*(counts for _, counts in named_counts), strict=True)
    named_counts.append(("total", [sum(column) for column in columns]))
    rows = [
        [name, str(cached), str(train), str(score), duration(seconds), f"{megabytes:,.0f} MB"]
        for name, (cached, train, score, seconds, megabytes) in named_counts
    ]
    notes = []
    for estimate in estimates:
        if estimate.to_train:
            note = f"{estimate.task} would train {', '.join(estimate.to_train[:_MOST_NAMED])}"
            if len(estimate.to_train) > _MOST_NAMED:
                note += f" and {len(estimate.to_train) - _MOST_NAMED} more"
            notes.append(note)
    header = ["Task", "Cached models", "To train", "Trials to score", "Time", "Disk"]
    return Table(header, rows, notes=[*notes, BASIS], rule_before=len(estimates))


def certificate_table(record: Result | Certificates) -> Table:
    names: list[str] = []
    for trial in record.trials:
        names += trial.certificate.measurements.keys()
    measured = list(dict.fromkeys(names))
    confirming = any(trial.certificate.confirmed is not None for trial in record.trials)
    rows: list[Row] = []
    for trial in record.trials:
        certificate = trial.certificate
        measurements = certificate.measurements
        row: list[Value] = [
            trial.name,
            certificate.certified,
            _share(certificate.accuracy),
            _share(certificate.bar),
            _share(certificate.natural_accuracy),
            _p_value(certificate.p_value),
            _share(certificate.flip_rate),
            Number(certificate.held_out, "d"),
        ]
        if confirming:
            row.append(_share(certificate.confirmed))
        row += [Number(measurements[name], ".3f") if name in measurements else None for name in measured]
        rows.append(row)
    header = ["Trial", "Certified", "Accuracy", "Threshold", "p*", "p", "Flip rate", "Held out"]
    legend = [_CERTIFICATE]
    if confirming:
        header.append("Confirmed")
        legend.append(_CONFIRMED)
    if measured:
        legend.append(_MEASURED)
    return Table([*header, *measured], rows, task_title(record), [*legend, *certification_notes(record)], left=2)


def _share(fraction: float | None) -> Value:
    return None if fraction is None else Score(fraction, _SHARE)


def _p_value(p: float | None) -> Value:
    if p is None:
        return None
    return "<1e-9" if p < 1e-9 else Number(p, ".1g")


def trial_values(trial: TrialResult) -> dict[str, Any]:
    """Return a trial's factors, its measurements, and the means of the metrics that all its samples have.

    Each mean comes with its chance level, and with its value where the manipulation is present and absent.
    """
    values: dict[str, Any] = {}
    if trial.scores:
        samples = trial.scores.samples
        present = np.array(samples.edited)
        chances = samples.chance.select(samples.metrics.names)
        for name, scores, chance in zip(samples.metrics.names, samples.metrics.values, chances, strict=True):
            parts = {"": scores, "_chance": chance, "_present": scores[present], "_absent": scores[~present]}
            for suffix, part in parts.items():
                if part.size and not np.isnan(part).any():
                    values[name + suffix] = float(part.mean())
        values["region"] = values.get(f"{ATTR}_chance")
    certificate = trial.certificate
    values |= {"manipulation": trial.manipulation, "accuracy": certificate.accuracy, "certified": certificate.certified}
    return values | certificate.measurements | trial.factors


def scale(label: str) -> int:
    return 100 if "%" in label else 1


def experiment_tables(record: Certificates) -> list[Table]:
    """Make a table of means for each plot of the models' own measurements."""
    plots = [plot for plot in record.task.plots if trial_values(record.trials[0]).get(plot.y) is not None]
    return [_means(record.task.name, plot, record.trials) for plot in plots]


def _means(task: str, plot: Plot, trials: Sequence[TrialResult]) -> Table:
    cells: dict[tuple[str, str], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        values = trial_values(trial)
        series = str(values.get(plot.series or "") or "")
        cells[trial.manipulation, series][values[plot.x]].append(values[plot.y] * scale(plot.y_label))
    xs: set[float] = set()
    for ys_by_x in cells.values():
        xs.update(ys_by_x.keys())
    columns = sorted(xs)
    rows: list[Row] = []
    for (manipulation, series), ys_by_x in cells.items():
        means = [_mean_and_spread(ys_by_x[x]) for x in columns]
        rows.append([manipulation, series, *means])
    header = ["", (plot.series or "").capitalize(), *(f"{x:g}" for x in columns)]
    return Table(header, rows, f"{task}: {plot.title}", ["Mean (standard deviation) over seeds."], left=2)


def _mean_and_spread(values: Sequence[float]) -> Cell:
    if not values:
        return Cell(None)
    return Cell(Number(fmean(values), ".2f"), remark=f"({stdev(values):.2f})" if len(values) > 1 else "")
