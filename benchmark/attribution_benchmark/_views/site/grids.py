"""The site's tables, whose cells may link and draw, and the files as which they download."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._boards.leaderboard import Board, Overall, Row
from ..._contracts.metric import MetricInfo
from ..._scores.comparison import Rank, leaders
from ..._scores.intervals import Mean
from ..._scores.metric_lookup import metrics_of
from ..._scores.standings import Standing
from ..._store.records import Estimate
from ..board_tables import ANSWERS, board_tables, interval_of
from ..latex import as_latex
from ..names import method_title, task_heading
from ..paper_tables import Column, column_of, for_a_paper, paper_table
from ..publish import csv_rows, rounded
from ..score_tables import percent, rank_cell, shown
from ..table import Table, as_csv
from .addresses import evidence, method_page

OVERALL = MetricInfo(name="overall", title="above chance", range=(-1, 1))


@dataclass(frozen=True)
class Cell:
    text: str = ""
    link: str | None = None
    small: str = ""
    """An interval, or a remark."""
    bar: tuple[float, float, float] | None = None
    """A range of ranks: its start, its length and the place by mean, in percent of all places."""
    bold: bool = False


@dataclass(frozen=True)
class Grid:
    name: str
    """Of its downloads."""
    header: Sequence[Cell]
    groups: Sequence[Sequence[Sequence[Cell]]]
    """The methods' rows, and then the controls'. Sorting keeps them apart."""
    csv: str
    latex: str


def headline_metric(board: Board) -> MetricInfo:
    return metrics_of(board.standard)[board.standard.task.headline]


def score_cell(estimate: Estimate, metric: MetricInfo, link: str | None = None, *, bold: bool = False) -> Cell:
    ends = [shown(end, metric) for end in (estimate.low, estimate.high) if end is not None]
    return Cell(shown(estimate.mean, metric), link, f"({', '.join(ends)})" if ends else "", bold=bold)


def rank_bar(rank: Rank | None, place: int, count: int) -> Cell:
    if rank is None:
        return Cell()
    bar = (rank[0] - 1) / count, (rank[1] - rank[0] + 1) / count, (place + 0.5) / count
    start, length, at = (round(100 * each, 1) for each in bar)
    return Cell(rank_cell(rank), bar=(start, length, at))


def board_grid(board: Board) -> Grid:
    """The headline, overall and in each part of the task."""
    standard, metric = board.standard, headline_metric(board)
    assert standard.summary
    ranks = {row.result.method.label: row.rank for row in board.rows if row.rank}
    ahead = leaders(ranks, board.rows[0].result.method.label)
    parts = [name for name, part in standard.summary.by_manipulation.items() if metric.name in part]
    parts = parts if len(parts) > 1 else []

    def part(row: Row, name: str) -> Estimate:
        assert row.result.summary
        return row.result.summary.by_manipulation[name][metric.name]

    def cells(place: int, row: Row) -> list[Cell]:
        label = row.result.method.label
        return [
            Cell(method_title(label), method_page(label), "maps supplied" * row.result.method.supplied),
            score_cell(row.headline, metric, evidence(board, label), bold=label in ahead),
            *[rank_bar(row.rank, place, len(ranks))] * bool(ranks),
            *(Cell(shown(part(row, name).mean, metric)) for name in parts),
            *[Cell(ANSWERS[row.beats_controls])] * bool(ranks),
            Cell(f"{row.cost.calls:.0f}" if row.cost else ""),
            Cell(f"{row.cost.seconds:.3f}" if row.cost else ""),
        ]

    def standings(name: str | None) -> dict[str, Standing]:
        return {
            row.result.method.label: Standing(
                part(row, name) if name else row.headline, None if name else row.rank, row.result.method.control
            )
            for row in board.rows
        }

    ranked = ["Rank"] * bool(ranks)
    titles = ["Method", metric.title or metric.name, *ranked, *parts, *["Beats controls"] * bool(ranks)]
    rows = [(row.result.method.control, cells(place, row)) for place, row in enumerate(board.rows)]
    columns = [column_of(standard, standings(None)), *(Column(name, metric, standings(name)) for name in parts)]
    latex = as_latex(paper_table(f"Scores on {standard.task.name}", columns, order=list(columns[0].standings)))
    header = [Cell(title) for title in (*titles, "Model calls", "Seconds")]
    return Grid(board.name, header, _grouped(rows), as_csv(csv_rows(board)), latex)


def all_metrics_grid(board: Board) -> Grid:
    table = board_tables(board)[0]
    rows = [(at >= (table.rule_before or 0), list(map(Cell, row))) for at, row in enumerate(for_a_paper(table).rows)]
    files = as_csv(csv_rows(board)), as_latex(for_a_paper(table))
    return Grid(f"{board.name}-metrics", list(map(Cell, table.header)), _grouped(rows), *files)


def overall_estimate(mean: Mean) -> Estimate:
    low, high = interval_of(mean) or (None, None)
    return Estimate(mean=mean.value, low=low, high=high, chance=0)


def overall_grid(overall: Overall, name: str, title: str) -> Grid:
    ahead = leaders(overall.ranks, next(iter(overall.overall)))
    rows, plain = [], []
    for place, (label, mean) in enumerate(overall.overall.items()):
        own, rank = overall.scores[label], overall.ranks.get(label)
        cells = [
            Cell(method_title(label), method_page(label)),
            score_cell(overall_estimate(mean), OVERALL, method_page(label), bold=label in ahead) if mean else Cell(),
            rank_bar(rank, place, len(overall.ranks)),
            *(
                Cell(percent(own[board.name].value), evidence(board, label)) if board.name in own else Cell()
                for board in overall.boards
            ),
        ]
        rows.append((label in overall.controls, cells))
        plain.append(_overall_row(overall, label, mean))
    header = [Cell("Method"), Cell("Overall"), Cell("Rank")]
    header += [Cell(board.standard.task.name) for board in overall.boards]
    return Grid(name, header, _grouped(rows), as_csv(plain), as_latex(_overall_for_a_paper(overall, title)))


def _overall_row(overall: Overall, label: str, mean: Mean | None) -> dict[str, Any]:
    ends, rank = (mean and interval_of(mean)) or (None, None), overall.ranks.get(label, (None, None))
    row = {"method": label, "control": label in overall.controls, "overall": mean and mean.value}
    row |= dict(zip(("overall_low", "overall_high", "rank_best", "rank_worst"), (*ends, *rank), strict=True))
    own = overall.scores[label]
    return rounded(row | {board.name: own[board.name].value if board.name in own else None for board in overall.boards})


def _overall_for_a_paper(overall: Overall, title: str) -> Table:
    def standing(label: str, mean: Mean, rank: Rank | None) -> Standing:
        return Standing(overall_estimate(mean), rank, label in overall.controls)

    whole = {label: standing(label, mean, overall.ranks.get(label)) for label, mean in overall.overall.items() if mean}
    columns = [Column("Overall", OVERALL, whole)]
    for board in overall.boards:
        ranks = {row.result.method.label: row.rank for row in board.rows}
        found = {label: standing(label, overall.scores[label][board.name], rank) for label, rank in ranks.items()}
        columns.append(Column(task_heading(board.standard.task), OVERALL, found, column_of(board.standard, {}).source))
    return paper_table(title, columns, order=list(overall.overall))


def _grouped(rows: Sequence[tuple[bool, list[Cell]]]) -> list[list[list[Cell]]]:
    return [[cells for control, cells in rows if control == wanted] for wanted in (False, True)]
