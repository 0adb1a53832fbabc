"""The table that says which of a paper's findings held in a run."""

from collections.abc import Sequence

from .._contracts.finding import Finding
from .._contracts.task import Task
from .._scores.standings import TaskStandings
from .._store.records import Result
from .table import Row, Table
from .trial_tables import trial_values
from .wording import task_title

_HEADER = ("The paper's finding (section)", "Result", "Measured", "Criterion")
_WIDTHS = (34, 12, 30, 26)


def finding_tables(tasks: Sequence[TaskStandings]) -> list[Table]:
    """Return a table for each task that tests published findings, in the order of the paper's sections."""
    tested = []
    for standings in tasks:
        task = standings.task.registered()
        results = [result for result in standings.results if result.status == "ok" and not result.method.control]
        if task and task.findings and results:
            tested.append((task, results))
    tested.sort(key=lambda pair: pair[0].findings[0].section)
    return [_table(task, results) for task, results in tested]


def _table(task: Task, results: Sequence[Result]) -> Table:
    import pandas

    records = []
    for result in results:
        records += [trial_values(trial) | {"method": result.method.label} for trial in result.trials]
    frame = pandas.DataFrame(records)
    trials = results[0].trials
    # A trend over some of a study's levels, or a range over some of its seeds, would test another claim.
    has_every_trial = len(trials) == len(task.trials)

    rows: list[Row] = []
    for finding in task.findings:
        outcome = finding.outcome(frame) if has_every_trial else None
        if outcome:
            held, figures = outcome
            verdict = "held" if held else "did not hold"
        else:
            verdict = "not run"
            figures = _needs(finding) if has_every_trial else f"Needs all {len(task.trials)} trials"
        rows.append([f"{finding.claim} ({finding.section})", verdict, figures, finding.criterion])

    models = len({trial.unit for trial in trials})
    inputs = max(len(trial.scores.samples) for trial in trials if trial.scores)
    title = f"Findings on {task_title(results[0])} ({models} models, {inputs} inputs each)"
    return Table(_HEADER, rows, title, left=len(_HEADER), wrap_at=_WIDTHS)


def _needs(finding: Finding) -> str:
    needs = []
    for column, values in finding.needs.items():
        needs.append("certified models" if column == "certified" else ", ".join(map(str, values)))
    return f"Needs {'; '.join(needs)}"
