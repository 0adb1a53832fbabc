"""The tables of a leaderboard, and the addresses on its site to which their cells link.

Users' names become slugs, so no address can leave the site.
"""

from collections.abc import Sequence
from dataclasses import replace

from .._base.files import slug
from .._boards.leaderboard import Board, Leaderboard, Overall
from .._scores.divisions import Apart, Cause, inapplicable
from .._scores.rows import ScoredStanding, Standing
from .._scores.standings import Standings, TaskStandings, leading_first
from .._store.row_name import BUDGET, RowName
from .captions import definitions, setting_sentence, tasks_note
from .names import data_name, task_heading, with_titles
from .score_tables import (
    BOARD_HEADINGS,
    board_cells,
    check_cells,
    name_cell,
    passes_cell,
    rank_cell,
    score_cell,
    without_blank_columns,
)
from .table import Cell, Place, Row, Score, Table, Value
from .wording import PASSES, apart_words, division_name, division_notes, listed, rank_legend, stratum_noun


def _reading(rows: Sequence[Row]) -> str:
    """Return the note on how to read a table with these rows."""
    note = "Brackets hold a 95% interval."
    for row in rows:
        if any(isinstance(cell, Place) for cell in row):
            return f"{note} {rank_legend()}"
    return note


def task_page(board: Board) -> str:
    return f"tasks/{board.name}.html"


def method_page(row_name: RowName) -> str:
    """Return the address of a method's page, which all of its budgets share."""
    return f"methods/{slug(row_name.without_budget().label)}.html"


def budget_anchor(board: Board, cap: int) -> str:
    return f"{board.name}-{cap}"


def anchor(label: str) -> str:
    return f"method-{slug(label)}"


def evidence(board: Board, label: str) -> str:
    """Return the address of the evidence behind one score."""
    return f"{task_page(board)}#{anchor(label)}"


def board_title(leaderboard: Leaderboard, board: Board) -> str:
    task = board.standard.task
    if leaderboard.is_superseded(board):
        return f"{task_heading(task)} (version {task.version})"
    return task_heading(task)


def without_own_budget(table: Table, cap: int) -> Table:
    """Give the methods readable names, without the budget that the table's title states. A smaller one stays."""
    rows = []
    for first, *others in table.cells:
        assert isinstance(first.value, RowName)
        has_this_budget = (BUDGET, str(cap)) in first.value.arguments
        rows.append([replace(first, value=first.value.without_budget()) if has_this_budget else first, *others])
    return with_titles(replace(table, rows=rows))


def board_tables(board: Board) -> dict[str, Table]:
    """Make the headline's table for each compute budget, the leading one first, and then that of unranked rows.

    Each table's key is the ending of its files' names.
    """
    task = board.standard.task
    if not task.ranked or task.across_models:
        return {"": _headline_table(board, board.standings, task_heading(task))}
    tables = {}
    for cap, division in leading_first(board.divisions).items():
        tables[f"-{cap}"] = _headline_table(board, division, f"{task_heading(task)}: {division_name(cap)}")
    unranked = _apart_table(board)
    if unranked.rows:
        tables["-apart"] = unranked
    return tables


def _headline_table(board: Board, standings: TaskStandings, title: str) -> Table:
    """Make the table of the headline metric, overall and in each part of the task."""
    metric = standings.metric
    rows: list[Row] = [
        [
            name_cell(row, method_page(row.row_name)),
            score_cell(standings, row, evidence(board, row.label)),
            *check_cells(standings, row),
            rank_cell(standings, row),
            passes_cell(row),
            *(Score.of(row.parts.get(name), metric, interval=False) for name in standings.parts),
            *board_cells(row),
        ]
        for row in standings.scored
    ]
    titles = [shown_metric.title or shown_metric.name for shown_metric in (metric, *standings.checks)]
    header = ["Method", *titles, "Rank", "Passes", *standings.parts, *BOARD_HEADINGS]
    notes = [
        *division_notes(standings),
        *definitions([metric, *standings.checks]),
        *parts_note(standings),
        setting_sentence(standings, named=False),
        _reading(rows),
        PASSES,
        tasks_note([standings]),
    ]
    return Table(*without_blank_columns(header, rows), title, notes, rule_before=len(standings.methods))


def parts_note(standings: TaskStandings) -> list[str]:
    """Define the columns that hold the score in each part of a task, if it has several."""
    if not standings.parts:
        return []
    return [f"The columns {listed(standings.parts)} give the score for each {stratum_noun(standings.task)}."]


def _apart_table(board: Board) -> Table:
    standings = board.standings
    rows: list[Row] = [
        [
            name_cell(row, method_page(row.row_name)),
            f"It {apart_words(row.apart)}.",
            score_cell(standings, row, evidence(board, row.label)),
            passes_cell(row),
        ]
        for row in standings.methods
        if row.apart and row.apart.cause is not Cause.DOES_NOT_APPLY
    ]
    for name, reason in inapplicable(standings.task).items():
        rows.append([RowName(name), f"It {apart_words(Apart(Cause.DOES_NOT_APPLY, reason))}.", None, None])
    header = ["Method", "Why it has no rank", standings.metric.title or standings.metric.name, "Passes"]
    return Table(header, rows, f"{task_heading(standings.task)}: rows without a rank", left=2)


def overall_tables(overall: Overall) -> dict[int, Table]:
    """Make the table of overall scores for each compute budget, the leading one first."""
    return {cap: _overall_table(overall, division) for cap, division in leading_first(overall.divisions).items()}


def _overall_table(overall: Overall, standings: Standings) -> Table:
    def on_board(row: Standing, board: Board) -> Cell | Value:
        if board.name in row.parts:
            return Cell(Score(row.parts[board.name].mean, standings.metric), evidence(board, row.label))
        if row.row_name.name in inapplicable(board.standard.task):
            return Cell("does not apply", task_page(board))
        return None

    rows: list[Row] = [
        [
            Cell(row.row_name, method_page(row.row_name)),
            score_cell(standings, row, method_page(row.row_name)),
            rank_cell(standings, row),
            *(on_board(row, board) for board in overall.boards),
        ]
        for row in standings.rows
    ]
    header = ["Method", "Overall", "Rank", *(task_heading(board.standard.task) for board in overall.boards)]
    notes = [
        *division_notes(standings),
        "Each is (headline - chance) / (1 - chance), as a percentage. A method that lacks a task has no overall score.",
        _reading(rows),
        sources_note(overall),
        tasks_note([board.standings for board in overall.boards]),
    ]
    title = (
        f"Overall scores on the {overall.modality} tasks of the suite {overall.suite}: {division_name(standings.cap)}"
    )
    method_count = sum(not row.control for row in standings.rows)
    return Table(*without_blank_columns(header, rows), title, notes, rule_before=method_count)


def sources_note(overall: Overall) -> str:
    sources = dict.fromkeys(data_name(board.standard.source) for board in overall.boards)
    return f"On {' and '.join(sources).rstrip('.')}."


def method_table(leaderboard: Leaderboard, title: str, on_boards: Sequence[tuple[Board, ScoredStanding]]) -> Table:
    """Make the table of one method's rows on its boards, each ranked within the smallest compute budget it fits."""
    rows: list[Row] = []
    earlier_versions_last = sorted(on_boards, key=lambda on_board: leaderboard.is_superseded(on_board[0]))
    for board, row in earlier_versions_last:
        home = board.home(row.label)
        rows.append(
            [
                Cell(board_title(leaderboard, board), task_page(board)),
                score_cell(home, row, evidence(board, row.label)),
                home.metric.title or home.metric.name,
                rank_cell(home, row),
                str(home.cap) if home.cap else "",
                passes_cell(row),
            ]
        )
    header = ["Task", "Score", "Metric", "Rank", "Budget", "Passes"]
    return Table(*without_blank_columns(header, rows), f"{title} on each task", [_reading(rows)])
