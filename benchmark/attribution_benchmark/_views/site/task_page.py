"""What a task's page says: its board, and the evidence behind each score."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from ..._boards.examples import may_be_shown
from ..._boards.leaderboard import Board, Leaderboard, Row
from ..._contracts.metric import PRECISION
from ..._scores.comparison import headline_means
from ..._scores.metric_lookup import metrics_of
from ..._store.records import Example, SampleScore
from ..names import installed_task, method_title
from ..score_tables import columns_of, shown, task_notes, with_interval
from ..weak_spots import weak_spots
from .addresses import anchor, evidence, method_page
from .chart import Entry, cost_chart
from .grids import all_metrics_grid, board_grid, headline_metric

Shown = Mapping[str, Mapping[str, Sequence[tuple[Example, SampleScore]]]]
"""For each board and method, its examples with their scores."""


def task_values(leaderboard: Leaderboard, board: Board, examples: Shown) -> dict[str, Any]:
    standard, metric = board.standard, headline_metric(board)
    assert standard.summary
    installed, results = installed_task(standard.task), [row.result for row in board.rows]
    entries = [
        Entry(method_title(label := row.result.method.label), evidence(board, label), row.cost.calls, row.headline)
        for row in board.rows
        if row.cost and metric.is_share and not row.result.method.control
    ]
    first = next(filter(None, examples[board.name].values()), [])
    return {
        "name": leaderboard.heading(board),
        "board": board,
        "description": installed and installed.description,
        "metric": metric,
        "chance": shown(standard.summary.metrics[metric.name].chance, metric),
        "grid": board_grid(board),
        "all_metrics": all_metrics_grid(board),
        "legend": [each.legend for each in columns_of([standard]) if each.legend],
        "notes": task_notes(standard, results),
        "chart": cost_chart(entries),
        "truths": [example for example, _ in first],
        "private": not may_be_shown(standard),
        "sections": [_section(leaderboard, board, row, examples) for row in board.rows],
    }


def _section(leaderboard: Leaderboard, board: Board, row: Row, examples: Shown) -> dict[str, Any]:
    result, metric = row.result, headline_metric(board)
    label, by_input = result.method.label, metrics_of(result)[PRECISION] if result.task.across_models else metric
    units: dict[str, list[float]] = {}
    for stratum in ({} if result.task.across_models else headline_means(result)).values():
        for unit, mean in stratum.items():
            units.setdefault(unit, []).append(mean)
    stand_in = None if examples[board.name][label] else _stand_in(leaderboard, board, label, examples)
    return {
        "id": anchor(label),
        "title": method_title(label),
        "page": method_page(label),
        "control": result.method.control,
        "score": with_interval(row.headline, metric),
        "remarks": [] if result.method.control else weak_spots(result),
        "models": [shown(mean, metric, 0) for mean in sorted(map(fmean, units.values()))],
        "examples": [
            (example, f"{by_input.title or by_input.name} {shown(score.metrics[by_input.name], by_input, 0)}")
            for example, score in examples[board.name][label]
            if by_input.name in score.metrics
        ],
        "stand_in": stand_in and (stand_in.standard.task.name, evidence(stand_in, label)),
    }


def _stand_in(leaderboard: Leaderboard, board: Board, label: str, examples: Shown) -> Board | None:
    """A like task on which the method has pictures, with the same model if there is one."""
    task = board.standard.task
    alike = [
        other
        for other in leaderboard.boards
        if (other.standard.task.modality, other.standard.task.headline) == (task.modality, task.headline)
        and examples[other.name].get(label)
    ]
    return max(alike, key=lambda other: other.standard.task.model == task.model, default=None)
