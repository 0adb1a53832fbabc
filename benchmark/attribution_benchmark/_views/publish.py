"""The published tables, as a pure function of the submitted results."""

import json
from pathlib import Path
from typing import Any

from .._boards.leaderboard import Board, Leaderboard, Overall
from .._scores.divisions import CAPS
from .._scores.rows import ScoredStanding
from .._scores.standings import Standings
from .evaluation import flattened, record
from .latex import as_latex
from .markdown_pages import board_section, left_out_section, markdown_files, overall_section
from .table import as_csv, rounded

_LATEX_HEAD = "\n".join(
    [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
    ]
)


def table_files(leaderboard: Leaderboard) -> dict[Path, bytes]:
    latex = []
    sections = [overall_section(leaderboard), *map(board_section, leaderboard.boards), left_out_section(leaderboard)]
    for tables in sections:
        if tables:
            latex += [*map(as_latex, tables), r"\clearpage"]
    records = []
    for board in leaderboard.boards:
        records += [csv_record(board, row) for row in board.rows]
    texts = markdown_files(leaderboard) | {
        "leaderboard.tex": "\n".join([_LATEX_HEAD, *latex, "\\end{document}\n"]),
        "leaderboard.csv": as_csv(records),
        "leaderboard.json": json.dumps(rounded(_as_json(leaderboard))) + "\n",
    }
    return {leaderboard.folder / "tables" / name: text.encode() for name, text in texts.items()}


def csv_record(board: Board, row: ScoredStanding) -> dict[str, Any]:
    return rounded(flattened(_record(board, row)))


def _record(board: Board, row: ScoredStanding) -> dict[str, Any]:
    ranks: dict[str, int | None] = {}
    for cap in CAPS:
        division = board.divisions.get(cap)
        standing = division.row_of(row.label) if division else None
        rank = standing.rank if standing else None
        ranks[f"rank_at_{cap}_best"] = rank[0] if rank else None
        ranks[f"rank_at_{cap}_worst"] = rank[1] if rank else None
    return record(row.result, board.home(row.label)) | {
        "board": board.name,
        **ranks,
        "level_with_leader": row.level_with_leader,
        "seconds_per_sample": row.cost.seconds if row.cost else None,
        "model_calls_per_sample": row.cost.calls if row.cost else None,
        "maps_supplied": row.result.method.supplied,
    }


def _as_json(leaderboard: Leaderboard) -> dict[str, Any]:
    overalls = []
    for overall in leaderboard.overalls:
        overalls += [_overall_as_json(overall, division) for division in overall.divisions.values()]
    return {
        "format": "leaderboard",
        "format_version": 2,
        "overall": overalls,
        "boards": [
            {
                "board": board.name,
                "task": board.standard.task.as_json(),
                "source": board.standard.source.as_json(),
                "rows": [_record(board, row) for row in board.rows],
            }
            for board in leaderboard.boards
        ],
        "left_out": [
            {"method": method, "task": task, "reason": reason} for method, task, reason in leaderboard.left_out
        ],
    }


def _overall_as_json(overall: Overall, standings: Standings) -> dict[str, Any]:
    scores = {row.label: row.score for row in standings.rows}
    return {
        "suite": overall.suite,
        "modality": overall.modality,
        "division": standings.cap,
        "scores": {label: score.mean if score else None for label, score in scores.items()},
        "intervals": {
            label: [score.low, score.high] if score and score.low is not None else None
            for label, score in scores.items()
        },
        "ranks": {row.label: list(row.rank) for row in standings.rows if row.rank},
        "boards": [board.name for board in overall.boards],
    }
