"""The published tables, as a pure function of the submitted results."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._boards.leaderboard import Board, Leaderboard, Overall
from .._scores.divisions import CAPS
from .._scores.standings import ScoredStanding, Standings
from .board_tables import board_tables, overall_tables
from .evaluation import flattened, record
from .latex import as_latex
from .names import with_titles
from .score_tables import metrics_table, part_tables
from .table import Table, as_csv, markdown_text, rounded
from .wording import legend

MARKDOWN = "leaderboard.md"
_BOARD_LEGEND = (
    "Beats controls: above the best control that is not told the answer, at 95%.",
    "A division holds the methods that cost at most so many passes. A rank is the range of places there, at 95%.",
    "Seconds are for each input, on the submitter's hardware.",
)
_LATEX_HEAD = "\n".join(
    [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
    ]
)


def table_files(leaderboard: Leaderboard) -> dict[Path, bytes]:
    boards = leaderboard.boards
    sections = []
    if leaderboard.overalls:
        tables: list[Table] = []
        for overall in leaderboard.overalls:
            tables += overall_tables(overall).values()
        sections.append(("Overall", tables))
    sections += [(leaderboard.heading(board), _board_tables(board)) for board in boards]
    if leaderboard.left_out:
        sections.append(("Left out", [Table(["Method", "Task", "Reason"], leaderboard.left_out, left=3)]))
    lines = [*legend([board.standings for board in boards]), *_BOARD_LEGEND]
    markdown = ["# Attribution leaderboard", *map(markdown_text, lines)]
    latex = []
    for name, tables in sections:
        markdown += [f"## {markdown_text(name)}", *(table.markdown() for table in tables)]
        latex += [*(as_latex(with_titles(table)) for table in tables), r"\clearpage"]
    records = []
    for board in boards:
        records += [csv_record(board, row) for row in board.rows]
    texts = {
        MARKDOWN: "\n\n".join(markdown) + "\n",
        "leaderboard.tex": "\n".join([_LATEX_HEAD, *latex, "\\end{document}\n"]),
        "leaderboard.csv": as_csv(records),
        "leaderboard.json": json.dumps(rounded(_as_json(leaderboard))) + "\n",
    }
    return {leaderboard.folder / "tables" / name: text.encode() for name, text in texts.items()}


def _board_tables(board: Board) -> list[Table]:
    main = metrics_table(board.standings, on_a_board=True)
    board_note = f"Board {board.name}." if board.standard.task.ranked else f"Board {board.name}, unranked."
    notes = [*main.notes, board_note]
    by_division = [table for ending, table in board_tables(board).items() if ending]
    return [*by_division, replace(main, notes=notes), *part_tables(board.standings)]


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
