"""The tables of a task's results: methods first, then the controls that calibrate them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from .._contracts.metric import ATTR, PRECISION, MetricInfo
from .._scores.comparison import Rank, leaders, ranks_on_a_task
from .._scores.metric_lookup import metrics_of
from .._scores.standard_metrics import RECALL
from .._scores.summary import by_task, scored_in_order
from .._store.records import Certificates, Estimate, Result, Summary
from .table import Table

RANK_LEGEND = "A rank is a range: the places among the table's methods that the evidence allows, at 95%."
_ADVICE = (
    "To get a trial certified, use a task file to make its edit stronger or larger, to train for longer, "
    "or to start from pretrained weights. If accuracy is high but does not beat natural features, add data."
)


def percent(fraction: float, digits: int = 1) -> str:
    return f"{round(100 * fraction, digits) + 0.0:.{digits}f}"  # adding 0.0 drops the sign of -0.0


def shown(value: float, metric: MetricInfo, digits: int = 1) -> str:
    """A share as a percentage, and anything else as it is."""
    return percent(value, digits) if metric.is_share else f"{value + 0.0:.{digits + 2}g}"


def with_interval(estimate: Estimate | None, metric: MetricInfo) -> str:
    if estimate is None:
        return "-"
    if estimate.low is None or estimate.high is None:
        return shown(estimate.mean, metric)
    return f"{shown(estimate.mean, metric)} ({shown(estimate.low, metric)}, {shown(estimate.high, metric)})"


def rank_cell(rank: Rank | None) -> str:
    return "" if rank is None else "-".join(map(str, dict.fromkeys(rank)))


def columns_of(results: Sequence[Result]) -> list[MetricInfo]:
    """The metrics that have a title, and that any of the results has."""
    measured = {name for result in results if result.summary for name in result.summary.metrics}
    return [
        metric
        for metric in metrics_of(*results).values()
        if metric.title and metric.name in measured and not metric.for_selections
    ]


def headings(metrics: Sequence[MetricInfo]) -> list[str]:
    return [each for metric in metrics for each in _with_reading(str(metric.title), metric, "Reading")]


def score_cells(summary: Summary, metrics: Sequence[MetricInfo]) -> list[str]:
    cells = []
    for metric in metrics:
        estimate = with_interval(summary.metrics.get(metric.name), metric)
        cells += _with_reading(estimate, metric, summary.readings.get(metric.name, "-"))
    return cells


def chance_cells(results: Sequence[Result], metrics: Sequence[MetricInfo]) -> list[str]:
    """Each from the first result that has the metric."""
    summaries, cells = [result.summary.metrics for result in results if result.summary], []
    for metric in metrics:
        chance = next(each[metric.name].chance for each in summaries if metric.name in each)
        cells += _with_reading(shown(chance, metric), metric, "")
    return cells


def _with_reading(cell: str, metric: MetricInfo, reading: str) -> list[str]:
    return [cell, reading] if metric.readings else [cell]


def task_title(record: Result | Certificates) -> str:
    return f"{record.task.name}: {record.task.model} on {record.source.description}"


def task_tables(results: Sequence[Result]) -> list[Table]:
    """The main table and its breakdowns, or else one that says why nothing was scored."""
    fullest = max(results, key=lambda result: (result.summary is not None, len(result.trials)))
    notes = task_notes(fullest, results)
    if fullest.summary is None:
        rows = [[result.method.label, result.status] for result in results if not result.method.control]
        title = task_title(fullest) if fullest.trials else fullest.task.name
        return [Table(["Method", "Status"], rows, title, notes, left=2)]
    metrics = columns_of(results)
    main = _table(
        scored_in_order(results),
        headings(metrics),
        lambda each: score_cells(each, metrics),
        chance_cells([fullest, *results], metrics),
        task_title(fullest),
        notes,
    )
    if ranks := _ranks_to_show(results):
        rows = [[label, rank_cell(ranks.get(label)), *cells] for label, *cells in main.rows]
        bold = frozenset((at, 0) for at, row in enumerate(rows) if row[0] in leaders(ranks, rows[0][0]))
        main = replace(main, header=["Method", "Rank", *main.header[1:]], rows=rows, bold=bold)
    return [main, *filter(None, [breakdown_table(fullest, results), _selection_table(results)])]


def _ranks_to_show(results: Sequence[Result]) -> dict[str, Rank]:
    """One method has no rivals, and one model cannot tell any methods apart."""
    repeated = any(result.summary and result.summary.interval_over == "trials" for result in results)
    return ranks if repeated and len(ranks := ranks_on_a_task(results)) > 1 else {}


def task_notes(fullest: Result, results: Sequence[Result]) -> list[str]:
    notes = [_extent(fullest, fullest.summary), *fullest.task.remarks] if fullest.summary else []
    skipped: dict[str | None, list[str]] = {}
    for each in results:
        if each.status == "failed":
            notes.append(f"{each.method.label} failed: {each.reason}")
        elif each.status == "skipped" and not each.method.control:
            skipped.setdefault(each.reason, []).append(each.method.label)
    notes += [f"Skipped {', '.join(labels)}: {reason}." for reason, labels in skipped.items()]
    notes += [
        f"{result.method.label}: {each.degenerate} of {each.samples} maps were all zero, and score chance."
        for result, each in scored_in_order(results)
        if each.degenerate
    ]
    return notes + certification_notes(fullest)


def breakdown_table(fullest: Result, results: Sequence[Result]) -> Table | None:
    if fullest.summary is None or len(parts := _parts(fullest.summary)) < 2:
        return None
    known = metrics_of(fullest)
    metrics = [known[name] for name in dict.fromkeys([ATTR, fullest.task.headline])]

    def cell(part: Mapping[str, Estimate] | None, field: str) -> str:
        if not part or any(metric.name not in part for metric in metrics):
            return "-"
        return " / ".join(shown(getattr(part[metric.name], field), metric, 0).rjust(3) for metric in metrics)

    titles = " / ".join(metric.title or metric.name for metric in metrics)
    presence = "with the edit present and absent, and " if "absent" in parts else ""
    return _table(
        scored_in_order(results),
        list(parts),
        lambda each: [cell(_parts(each).get(name), "mean") for name in parts],
        [cell(part, "chance") for part in parts.values()],
        f"{fullest.task.name}: {titles}, {presence}in each part of the task",
        [f"A low score on {name} means that a method {failure}." for name, failure in fullest.task.failures.items()],
    )


def certification_notes(record: Result | Certificates) -> list[str]:
    # A study with plots expects uncertified trials, and draws them.
    left_out = [trial for trial in record.trials if not trial.counted and not record.task.plots]
    notes = [f"Trial {t.name} does not count: {t.certificate.reason or 'its twin is not certified'}." for t in left_out]
    if left_out and record.task.own_data:
        notes.append(_ADVICE)
    return notes + [
        f"Trial {trial.name}: {caveat}."
        for trial in record.trials
        if trial.counted
        for caveat in trial.certificate.caveats
    ]


def _selection_table(results: Sequence[Result]) -> Table | None:
    known = metrics_of(*results)
    if not (own := [metric for metric in known.values() if metric.for_selections]):
        return None
    metrics = [known[PRECISION], known[RECALL], *own]
    rows = [
        [result.method.label, name, *(shown(part[metric.name].mean, metric) for metric in metrics)]
        for result, summary in scored_in_order(results)
        for name, part in summary.by_manipulation.items()
        if all(metric.name in part for metric in metrics) and not result.method.control
    ]
    title = f"{results[0].task.name}: rationales, each scored on its own selection in place of the top 5%"
    return (
        Table(["Method", "Data", *(each.title or each.name for each in metrics)], rows, title, left=2) if rows else None
    )


def certificate_table(record: Result | Certificates) -> Table:
    extra = list(dict.fromkeys(name for trial in record.trials for name in trial.certificate.measurements))
    confirming = any(trial.certificate.confirmed is not None for trial in record.trials)
    rows = []
    for trial in record.trials:
        certificate = trial.certificate
        rows.append(
            [
                trial.name,
                "yes" if certificate.certified else "no",
                *map(_share, (certificate.accuracy, certificate.bar, certificate.natural_accuracy)),
                _p_value(certificate.p_value),
                _share(certificate.flip_rate),
                str(certificate.held_out),
                *([percent(certificate.confirmed or 0)] if confirming else []),
                *(
                    f"{certificate.measurements[name]:.3f}" if name in certificate.measurements else "-"
                    for name in extra
                ),
            ]
        )
    header = [
        "Trial",
        "Certified",
        "Accuracy",
        "Bar",
        "Natural",
        "p",
        "Flip rate",
        "Held out",
        *(["Confirmed"] if confirming else []),
        *extra,
    ]
    notes = certification_notes(record)
    return Table(header, rows, task_title(record), notes, left=2)


def _share(fraction: float | None) -> str:
    return "-" if fraction is None else percent(fraction)


def _p_value(p: float | None) -> str:
    return "-" if p is None else "<1e-9" if p < 1e-9 else f"{p:.1g}"


def legend(results: Sequence[Result]) -> list[str]:
    if not (metrics := columns_of(results)):
        return []
    plain = ", ".join(str(metric.title) for metric in metrics if not metric.is_share)
    exception = f", except {plain}" if plain else ""
    return [
        f"Scores are percentages{exception}, with 95% intervals. Higher is better, unless a line below says otherwise.",
        *(metric.legend for metric in metrics if metric.legend),
        *[RANK_LEGEND] * any(map(_ranks_to_show, by_task(results).values())),
        "The last rows are controls. A good method beats all but the one that is told the answer.",
    ]


def _extent(result: Result, summary: Summary) -> str:
    certified = sum(trial.certificate.certified for trial in result.trials)
    remarks = [f"{certified} of {len(result.trials)} trials certified; {summary.samples} samples."]
    if shares := [trial.certificate.confirmed for trial in result.trials if trial.certificate.confirmed is not None]:
        pairs = {trial.pair or trial.name: trial.counted for trial in result.trials}
        remarks.append(f"{sum(pairs.values())} of {len(pairs)} pairs of twins count.")
        remarks.append(f"The measured truth held on {percent(fmean(shares), 0)}% of the candidate inputs.")
    if result.task.across_models:
        remarks.append("All count here, certified or not.")
    if summary.interval_over == "samples":
        remarks.append("Too few trials: intervals are over samples.")
    if not result.task.complete:
        remarks.append("These are not the task's own numbers of trials or samples.")
    return " ".join(remarks)


def _parts(summary: Summary) -> dict[str, Mapping[str, Estimate]]:
    presence = {"present": summary.present, "absent": summary.absent} if summary.present and summary.absent else {}
    return {**presence, **summary.by_manipulation}


def _table(
    scored: Sequence[tuple[Result, Summary]],
    columns: Sequence[str],
    cells: Callable[[Summary], list[str]],
    chance: Sequence[str],
    title: str,
    notes: Sequence[str] = (),
) -> Table:
    rows = [[result.method.label, *cells(summary)] for result, summary in scored]
    methods = sum(not result.method.control for result, _ in scored)
    return Table(["Method", *columns], [*rows, ["chance", *chance]], title, notes, rule_before=methods)
