"""The tables of a leaderboard, and the addresses on its site to which their cells link.

Users' names become slugs, so no address can leave the site.
"""

from collections.abc import Sequence

from .._base.files import slug
from .._boards.leaderboard import Board, Leaderboard, Overall
from .._scores.divisions import CAPS, Apart, Cause, inapplicable, without_budget
from .._scores.standings import ScoredStanding, Standing, Standings, TaskStandings, leading_first
from .names import method_title, task_heading
from .paper_format import tasks_note
from .score_tables import (
    BOARD_HEADINGS,
    board_cells,
    name_cell,
    passes_cell,
    rank_cell,
    score_cell,
    without_blank_columns,
)
from .table import Cell, Place, Row, Score, Table, Value, shown
from .wording import apart_words, division_name, division_notes


def _reading(rows: Sequence[Row]) -> str:
    has_ranks = any(isinstance(each, Place) for row in rows for each in row)
    return "Brackets hold a 95% interval." + (
        " A rank is the range of places that the evidence allows." if has_ranks else ""
    )


def task_page(board: Board) -> str:
    return f"tasks/{board.name}.html"


def method_page(label: str) -> str:
    """A method's budgets share it."""
    return f"methods/{slug(without_budget(label))}.html"


def anchor(label: str) -> str:
    return f"method-{slug(label)}"


def evidence(board: Board, label: str) -> str:
    """What lies behind one score."""
    return f"{task_page(board)}#{anchor(label)}"


def board_tables(board: Board) -> dict[str, Table]:
    """The headline in each division, the leading one first, and then the rows that have no rank.

    Each is under the ending of its files' names.
    """
    if not board.standard.task.ranked or board.standard.task.across_models:
        return {"": _headline_table(board, board.standings, f"Scores on {board.standard.task.name}")}
    tables = {
        f"-{cap}": _headline_table(board, each, f"{board.standard.task.name}: {division_name(cap)}")
        for cap, each in leading_first(board.divisions).items()
    }
    return tables | ({"-apart": apart} if (apart := _apart_table(board)).rows else {})


def _headline_table(board: Board, standings: TaskStandings, title: str) -> Table:
    """Overall, and in each part of the task."""
    metric = standings.metric
    rows: list[Row] = [
        [
            name_cell(row, method_page(row.label)),
            score_cell(standings, row, evidence(board, row.label)),
            rank_cell(standings, row),
            passes_cell(row),
            *(Score.of(row.parts.get(name), metric, interval=False) for name in standings.parts),
            *board_cells(row),
        ]
        for row in standings.scored
    ]
    header = ["Method", metric.title or metric.name, "Rank", "Passes", *standings.parts, *BOARD_HEADINGS]
    notes = [*division_notes(standings), _reading(rows), tasks_note([standings])]
    return Table(*without_blank_columns(header, rows), title, notes, rule_before=len(standings.methods))


def _apart_table(board: Board) -> Table:
    standings = board.standings
    rows: list[Row] = [
        [
            name_cell(row, method_page(row.label)),
            f"It {apart_words(row.apart)}.",
            score_cell(standings, row, evidence(board, row.label)),
            passes_cell(row),
        ]
        for row in standings.methods
        if row.apart and row.apart.cause is not Cause.DOES_NOT_APPLY
    ]
    for name, reason in inapplicable(standings.task).items():
        rows.append([name, f"It {apart_words(Apart(Cause.DOES_NOT_APPLY, reason))}.", None, None])
    header = ["Method", "Why it has no rank", standings.metric.title or standings.metric.name, "Passes"]
    return Table(header, rows, f"{standings.task.name}: without a rank", left=2)


def overall_tables(overall: Overall) -> dict[int, Table]:
    """By division, the leading one first."""
    return {cap: _overall_table(overall, each) for cap, each in leading_first(overall.divisions).items()}


def _overall_table(overall: Overall, standings: Standings) -> Table:
    def on_board(row: Standing, board: Board) -> Cell | Value:
        if board.name in row.parts:
            return Cell(Score(row.parts[board.name].mean, standings.metric), evidence(board, row.label))
        return Cell("does not apply", task_page(board)) if row.label in inapplicable(board.standard.task) else None

    rows: list[Row] = [
        [
            Cell(row.label, method_page(row.label)),
            score_cell(standings, row, method_page(row.label)),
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
    title = f"Suite {overall.suite}, {overall.modality} tasks: {division_name(standings.cap)}"
    return Table(
        *without_blank_columns(header, rows), title, notes, rule_before=sum(not row.control for row in standings.rows)
    )


def leaders_table(boards: Sequence[Board]) -> Table:
    """The best method on each board at each cost, with those that are level with it."""

    def best(board: Board, cap: int) -> Cell | Value:
        division = board.divisions.get(cap)
        if division is None or (first := next((row for row in division.methods if row.rank), None)) is None:
            return None
        name, level = method_title(without_budget(first.label)), max(len(division.tied) - 1, 0)
        remark = f"and {level} more may be first" if level else ""
        return Cell(f"{name} {shown(first.score.mean, division.metric)}", evidence(board, first.label), remark=remark)

    rows: list[Row] = [
        [Cell(task_heading(board.standard.task), task_page(board)), *(best(board, cap) for cap in CAPS)]
        for board in boards
    ]
    header = ["Data and model", *(division_name(cap).capitalize() for cap in CAPS)]
    return Table(header, rows, "The best method at each cost", left=len(header))


def sources_note(overall: Overall) -> str:
    sources = dict.fromkeys(board.standard.source.description.partition(";")[0] for board in overall.boards)
    return f"On {' and '.join(sources).rstrip('.')}."


def method_table(leaderboard: Leaderboard, title: str, on_boards: Sequence[tuple[Board, ScoredStanding]]) -> Table:
    """One method's rows on each of its boards, each ranked in its cheapest division."""
    rows: list[Row] = [
        [
            Cell(leaderboard.heading(board), task_page(board)),
            score_cell(home, row, evidence(board, row.label)),
            passes_cell(row),
            rank_cell(home, row),
            division_name(home.cap) if home.cap else "",
            home.metric.title or home.metric.name,
        ]
        for board, row, home in ((board, row, board.home(row.label)) for board, row in on_boards)
    ]
    header = ["Task", "Score", "Passes", "Rank", "Division", "Metric"]
    return Table(*without_blank_columns(header, rows), f"{title} on each task", [_reading(rows)])
