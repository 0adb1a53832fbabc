"""The tables of a task's results: methods first, then the controls that calibrate them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from .._core.records import Certificates, Estimate, Result, Summary, TrialResult
from .table import Table

TITLES = {
    "attr": "Attr%",
    "precision": "Precision",
    "recall": "Recall",
    "contrast": "Contrast",
    "attr_noncorrelating": "Attr% on N",
}
LEGEND = {
    "attr": "Attr%: how much of the map lies in the region that the model must use.",
    "precision": "Precision: how many of the top 5% of features lie in it. Recall: how much of it they cover.",
    "contrast": "Contrast: precision on a twin's own region less that on the other's, N; 0 if the model is ignored.",
}


def by_task(results: Iterable[Result]) -> dict[str, list[Result]]:
    grouped: dict[str, list[Result]] = {}
    for result in results:
        grouped.setdefault(result.task.name, []).append(result)
    return grouped


def percent(fraction: float, digits: int = 1) -> str:
    return f"{round(100 * fraction, digits) + 0.0:.{digits}f}"  # adding 0.0 drops the sign of -0.0


def with_interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return percent(estimate.mean)
    return f"{percent(estimate.mean)} ({percent(estimate.low)}, {percent(estimate.high)})"


def task_title(record: Result | Certificates) -> str:
    return f"{record.task.name}: {record.task.model} on {record.source.description}"


def scored_in_order(results: Sequence[Result]) -> list[tuple[Result, Summary]]:
    scored = [(result, result.summary) for result in results if result.summary]
    return sorted(
        scored, key=lambda pair: (pair[0].method.control, -pair[1].metrics[pair[0].task.headline].mean)
    )


def task_tables(results: Sequence[Result]) -> list[Table]:
    """The main table and its breakdown, or else one that says why nothing was scored."""
    fullest = max(results, key=lambda result: (result.summary is not None, len(result.trials)))
    unscored = [result for result in results if result.status != "ok"]
    notes = [f"{result.method.label} {result.status}: {result.reason}" for result in unscored]
    notes += certification_notes(fullest.trials, ranked=fullest.task.ranked)
    if (summary := fullest.summary) is None:
        rows = [[result.method.label, result.status] for result in results if not result.method.control]
        return [Table(["Method", "Status"], rows, task_title(fullest), notes, left=2)]

    scored = scored_in_order(results)
    notes += [
        f"{result.method.label}: {each.degenerate} of {each.samples} maps were all zero, and score chance."
        for result, each in scored
        if each.degenerate
    ]
    notes.insert(0, _extent(fullest, summary))
    metrics = [name for name in TITLES if name in summary.metrics]
    main = _table(
        scored,
        [TITLES[name] for name in metrics],
        lambda each: [with_interval(each.metrics[name]) for name in metrics],
        [percent(summary.metrics[name].chance) for name in metrics],
        task_title(fullest),
        notes,
    )
    if len(parts := _parts(summary)) < 2:
        return [main]
    shown = ("attr", fullest.task.headline)

    def cell(part: Mapping[str, Estimate] | None, field: str) -> str:
        return " / ".join(percent(getattr(part[name], field), 0).rjust(3) for name in shown) if part else "-"

    breakdown = _table(
        scored,
        list(parts),
        lambda each: [cell(_parts(each).get(name), "mean") for name in parts],
        [cell(part, "chance") for part in parts.values()],
        f"Attr% / {fullest.task.headline}, "
        + ("with the edit present and absent, and " if "absent" in parts else "")
        + "by manipulation",
    )
    return [main, breakdown]


def certification_notes(trials: Sequence[TrialResult], *, ranked: bool) -> list[str]:
    if not ranked:  # a study expects many, and its report lists them
        return []
    return [
        f"Trial {trial.name} is left out: {trial.certificate.reason or 'its twin is not certified'}."
        for trial in trials
        if not trial.counted
    ]


def certificate_table(record: Result | Certificates) -> Table:
    extra = list(dict.fromkeys(name for trial in record.trials for name in trial.certificate.measurements))
    rows = []
    for trial in record.trials:
        certificate = trial.certificate
        rows.append(
            [
                trial.name,
                "yes" if certificate.certified else "no",
                *map(percent, (certificate.accuracy, certificate.bar, certificate.natural_accuracy)),
                "-" if certificate.p_value is None else f"{certificate.p_value:.1g}",
                percent(certificate.flip_rate),
                str(certificate.held_out),
                *(
                    f"{certificate.measurements[name]:.3f}" if name in certificate.measurements else "-"
                    for name in extra
                ),
            ]
        )
    header = ["Trial", "Certified", "Accuracy", "Bar", "Natural", "p", "Flip rate", "Held out", *extra]
    notes = certification_notes(record.trials, ranked=record.task.ranked)
    return Table(header, rows, task_title(record), notes, left=2)


def legend(results: Sequence[Result]) -> list[str]:
    shown = {name for result in results if result.summary for name in result.summary.metrics}
    if not shown:
        return []
    return [
        "Scores are percentages, with 95% intervals. Higher is better.",
        *(text for name, text in LEGEND.items() if name in shown),
        "Below the line are the controls. A good method beats all of them but oracle, which is told the answer.",
    ]


def _extent(result: Result, summary: Summary) -> str:
    certified = sum(trial.certificate.certified for trial in result.trials)
    remarks = [f"{certified} of {len(result.trials)} trials certified; {summary.samples} samples."]
    if summary.interval_over == "samples":
        remarks.append("Too few trials: intervals are over samples, and ignore how models differ.")
    if not result.task.complete:
        remarks.append("Not the task's own numbers of trials and samples.")
    return " ".join(remarks)


def _parts(summary: Summary) -> dict[str, Mapping[str, Estimate]]:
    presence = (
        {"present": summary.present, "absent": summary.absent} if summary.present and summary.absent else {}
    )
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
