"""The table of Zhou et al.'s metrics, with which every view of a run begins: Attr%, precision and recall."""

from collections import defaultdict
from collections.abc import Sequence

from .._contracts.metric import ATTR, PRECISION
from .._scores.metric_lookup import metrics_of, standard_infos
from .._scores.rows import ScoredStanding
from .._scores.standard_metrics import RECALL
from .._scores.standings import TaskStandings
from .captions import definitions
from .names import shortened
from .score_tables import passes_value, rank_cell, without_blank_columns
from .table import Cell, Row, Score, Table, Value, shown
from .wording import CONTROL, SHAP, best_control_lines, listed, rival_name

_TITLE = "Attr%, precision and recall against the effective region, in percent"
_METRICS = (ATTR, PRECISION, RECALL)
_SELECTED = "selected"
_CONTROL_MARK = "*"
_CONTROL = (
    f"{_CONTROL_MARK} The control with the best precision. {CONTROL} It can win where the region stands out, "
    "or is in the same place in every input."
)
_SELECTION = (
    "Selected: the share of the words in a rationale. Its precision and recall are on that selection, and other "
    "maps' on their top 5%."
)


def is_scored_on_regions(task: TaskStandings) -> bool:
    """Whether the task follows the paper's protocol, with methods in order of precision on the effective region."""
    return task.task.headline == PRECISION


def region_tables(tasks: Sequence[TaskStandings], *, all_intervals: bool, longest: int | None = None) -> list[Table]:
    """Return the one table, or none if no such task was scored.

    Precision always has its interval. A screen has no room for `all_intervals`, or for names beyond the `longest`.
    """
    tasks = [task for task in tasks if task.scored and is_scored_on_regions(task)]
    if not tasks:
        return []
    with_intervals = _METRICS if all_intervals else (PRECISION,)
    rows: list[Row] = []
    group_starts = []
    for task in tasks:
        group_starts.append(len(rows))
        name = shortened(task.task.name, longest)
        for method in task.methods:
            scores = _scores(method, with_intervals)
            rest = [_selection_size(method), passes_value(method), rank_cell(task, method)]
            row_name = method.row_name if longest is None else shortened(method.label, longest)
            rows.append([name, row_name, *scores, *rest])
        if task.best_control:
            label = Cell(task.best_control.row_name, remark=_CONTROL_MARK)
            rows.append([name, label, *_scores(task.best_control, with_intervals), "", "", ""])
        rows.append([name, "chance", *_chances(task), "", "", ""])

    titles = [str(standard_infos()[metric].title) for metric in _METRICS]
    header, rows = without_blank_columns(["Task", "Method", *titles, "Selected", "Passes", "Rank"], rows)
    return [Table(header, rows, _TITLE, _notes(tasks, header), left=2, group_starts=group_starts)]


def _scores(row: ScoredStanding, with_intervals: Sequence[str]) -> list[Cell]:
    cells = []
    for metric in _METRICS:
        score = Score.of(row.summary.metrics.get(metric), standard_infos()[metric], interval=metric in with_intervals)
        cells.append(Cell(score, bold=row.leader and metric == PRECISION))
    return cells


def _selection_size(row: ScoredStanding) -> Value:
    if _SELECTED not in row.summary.metrics:
        return ""
    return Score(row.summary.metrics[_SELECTED].mean, metrics_of(row.result)[_SELECTED])


def _chances(task: TaskStandings) -> list[Score]:
    """Return each metric's chance level.

    They come from a control, since the chance of a rationale's recall is its own selection's size.
    """
    metrics = (task.best_control or task.scored[0]).summary.metrics
    return [Score(metrics[metric].chance, standard_infos()[metric]) for metric in _METRICS]


def _notes(tasks: Sequence[TaskStandings], header: Sequence[str]) -> list[str]:
    notes = definitions(standard_infos()[metric] for metric in _METRICS)
    if any(task.best_control for task in tasks):
        notes += [_CONTROL, *best_control_lines(tasks)]
    if "Selected" in header:
        notes.append(_SELECTION)
    method_names: set[str] = set()
    for task in tasks:
        method_names.update(row.row_name.name for row in task.methods)
    if "shap" in method_names:
        notes.append(SHAP)
    notes.append(" ".join(["Brackets hold 95% intervals.", *_rank_sentences(tasks), *_best_published(tasks)]))
    return notes


def _rank_sentences(tasks: Sequence[TaskStandings]) -> list[str]:
    by_cap = defaultdict(list)
    for task in tasks:
        if task.cap and task.out_of > 1:
            by_cap[task.cap].append(task.task.name)
    if not by_cap:
        return []
    if len(by_cap) == 1:
        caps = [f"{cap} forward passes" for cap in by_cap]
    else:
        caps = [f"{cap} forward passes on {', '.join(names)}" for cap, names in by_cap.items()]
    sentences = [
        "The rank is a 95% interval too.",
        f"It compares the precision of methods that cost at most {' and '.join(caps)}.",
    ]
    unranked = [task.task.name for task in tasks if not task.task.ranked]
    if unranked:
        sentences.append(f"There are no ranks on {listed(unranked)}.")
    return sentences


def _best_published(tasks: Sequence[TaskStandings]) -> list[str]:
    leaders = []
    for task in tasks:
        best = task.published[0] if task.published else None
        if best and best.score:
            leaders.append(f"{rival_name(task, best)} {shown(best.score.mean, task.metric)} on {task.task.name}")
    return [f"Best precision of another method: {', '.join(leaders)}."] if leaders else []
