"""What a method's page says: its paper, settings, weak spots, and the commands that repeat its rows."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import Any

from ..._base.files import slug
from ..._boards.examples import may_be_shown
from ..._boards.leaderboard import Board, Leaderboard, Row
from ..._scores.standings import best_control
from ..._store.records import MethodInfo, Result
from ..latex import as_latex
from ..names import method_title, paper_of
from ..publish import csv_rows
from ..table import Table, as_csv
from ..weak_spots import main_weak_spots
from .addresses import evidence, task_page
from .grids import Cell, Grid, headline_metric, rank_bar, score_cell

_ADDRESS = re.compile(r"https://[^\s<>\"]*[^\s<>\".,;)]")


def method_values(leaderboard: Leaderboard, label: str) -> dict[str, Any]:
    rows = [(board, row) for board in leaderboard.boards for row in board.rows if row.result.method.label == label]
    rows.sort(key=lambda pair: (not pair[0].standard.task.ranked, may_be_shown(pair[0].standard)))
    method, paper = rows[0][1].result.method, paper_of(label)
    address = _ADDRESS.search(method.citation or "")
    current = [(board, row) for board, row in rows if "@" not in leaderboard.heading(board)]
    runs = [(row.result, best_control([each.result for each in board.rows])) for board, row in current]
    settings: dict[str, list[str]] = {}
    for board, row in rows:
        settings.setdefault(_settings(row.result.method), []).append(leaderboard.heading(board))
    return {
        "title": method_title(label),
        "method": method,
        "summary": paper and paper.summary,
        "link": paper.link if paper else address and address[0],
        "built_in": paper is not None,
        "settings": settings,
        "weak_spots": [] if method.control else main_weak_spots(runs),
        "grid": _grid(leaderboard, label, rows),
        "commands": [_command(row.result) for _, row in rows],
        "downloads": any(not may_be_shown(board.standard) for board, _ in rows),
    }


def _settings(method: MethodInfo) -> str:
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in method.parameters.items())


def _command(result: Result) -> str:
    """A submitter's code is not on the board, so its file has a placeholder."""
    method, task = result.method, result.task
    _, bracket, parameters = method.label.partition("[")
    own = "maps:DIR" if method.supplied else f"FILE.py{bracket}{parameters}"
    where = "TASK.toml" if task.own_data else f"{task.name}@{task.version}"
    given = method.label if paper_of(method.label) else own
    return shlex.join(["benchmark", "evaluate", "--method", given, "--task", where])


def _grid(leaderboard: Leaderboard, label: str, rows: Sequence[tuple[Board, Row]]) -> Grid:
    cells = []
    for board, row in rows:
        metric, count = headline_metric(board), sum(each.rank is not None for each in board.rows)
        cells.append(
            [
                Cell(leaderboard.heading(board), task_page(board)),
                score_cell(row.headline, metric, evidence(board, label)),
                rank_bar(row.rank, list(board.rows).index(row), count),
                Cell(str(count) if row.rank else ""),
                Cell(metric.title or metric.name),
                Cell(f"{row.cost.calls:.0f}" if row.cost else ""),
            ]
        )
    header = ["Task", "Score", "Rank", "Out of", "Metric", "Model calls"]
    texts = [[f"{cell.text} {cell.small}".strip() for cell in each] for each in cells]
    latex = as_latex(Table(header, texts, f"{method_title(label)} on each task, with 95% intervals"))
    csv = as_csv([each for board, _ in rows for each in csv_rows(board) if each["method"] == label])
    return Grid(f"method-{slug(label)}", list(map(Cell, header)), [cells], csv, latex)
