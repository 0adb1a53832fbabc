"""The tables of a leaderboard, and the addresses on its site to which their cells link.

Users' names become slugs, so no address can leave the site.
"""

from collections.abc import Sequence

from .._base.files import slug
from .._boards.leaderboard import Board, Leaderboard, Overall
from .._scores.standings import Scored
from .score_tables import (
    BOARD_HEADINGS,
    board_cells,
    cost_cells,
    name_cell,
    rank_cell,
    score_cell,
    tasks_note,
    without_blank_columns,
)
from .table import Cell, Row, Score, Table

_INTERVALS = "Brackets hold a 95% interval. A rank is the range of places that the evidence allows."


def task_page(board: Board) -> str:
    return f"tasks/{board.name}.html"


def method_page(label: str) -> str:
    return f"methods/{slug(label)}.html"


def anchor(label: str) -> str:
    return f"method-{slug(label)}"


def evidence(board: Board, label: str) -> str:
    """What lies behind one score."""
    return f"{task_page(board)}#{anchor(label)}"


def headline_table(board: Board) -> Table:
    """The headline, overall and in each part of the task."""
    standings, metric = board.standings, board.standings.metric
    rows: list[Row] = [
        [
            name_cell(row, method_page(row.label)),
            score_cell(standings, row, evidence(board, row.label)),
            rank_cell(standings, row),
            *(Score.of(row.parts.get(name), metric, interval=False) for name in standings.parts),
            *board_cells(row),
        ]
        for row in standings.scored
    ]
    header = ["Method", metric.title or metric.name, "Rank", *standings.parts, *BOARD_HEADINGS]
    title, notes = f"Scores on {standings.task.name}", [_INTERVALS, tasks_note([standings])]
    return Table(*without_blank_columns(header, rows), title, notes, rule_before=len(standings.methods))


def overall_table(overall: Overall) -> Table:
    standings = overall.standings
    rows: list[Row] = []
    for row in standings.rows:
        page = method_page(row.label)
        on_boards = [
            Cell(Score(row.parts[board.name].mean, standings.metric), evidence(board, row.label))
            if board.name in row.parts
            else None
            for board in overall.boards
        ]
        rows.append([Cell(row.label, page), score_cell(standings, row, page), rank_cell(standings, row), *on_boards])
    header = ["Method", "Overall", "Rank", *(board.standard.task.name for board in overall.boards)]
    notes = [
        "Each is (headline - chance) / (1 - chance), as a percentage. A method that lacks a task has no overall score.",
        _INTERVALS,
        sources_note(overall),
        tasks_note([board.standings for board in overall.boards]),
    ]
    title, methods = f"Suite {overall.suite}, {overall.modality} tasks", sum(not row.control for row in standings.rows)
    return Table(*without_blank_columns(header, rows), title, notes, rule_before=methods)


def sources_note(overall: Overall) -> str:
    sources = dict.fromkeys(board.standard.source.description.partition(";")[0] for board in overall.boards)
    return f"On {' and '.join(sources).rstrip('.')}."


def method_table(leaderboard: Leaderboard, title: str, on_boards: Sequence[tuple[Board, Scored]]) -> Table:
    """One method on each of its boards."""
    rows: list[Row] = [
        [
            Cell(leaderboard.heading(board), task_page(board)),
            score_cell(board.standings, row, evidence(board, row.label)),
            rank_cell(board.standings, row),
            board.standings.metric.title or board.standings.metric.name,
            cost_cells(row)[1],
        ]
        for board, row in on_boards
    ]
    header = ["Task", "Score", "Rank", "Metric", "Model calls"]
    return Table(*without_blank_columns(header, rows), f"{title} on each task", [_INTERVALS])
