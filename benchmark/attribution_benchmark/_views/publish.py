"""The published tables, as a pure function of the submitted results."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._boards.leaderboard import Board, Leaderboard, Overall
from .._scores.standings import Scored
from .board_tables import overall_table
from .evaluation import flattened, record
from .latex import as_latex
from .names import with_titles
from .score_tables import metrics_table, part_tables
from .table import Table, as_csv, markdown_text, rounded
from .wording import legend

MARKDOWN = "leaderboard.md"
_BOARD_LEGEND = (
    "Beats controls: above the best control that is not told the answer, at 95%.",
    "Seconds and model calls are for each sample, on the submitter's hardware.",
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
    boards, overalls = leaderboard.boards, leaderboard.overalls
    sections = [("Overall", [overall_table(each) for each in overalls])] if overalls else []
    sections += [(leaderboard.heading(board), _board_tables(board)) for board in boards]
    if leaderboard.left_out:
        sections.append(("Left out", [Table(["Method", "Task", "Reason"], leaderboard.left_out, left=3)]))
    lines = [*legend([board.standings for board in boards]), *_BOARD_LEGEND]
    markdown = ["# Attribution leaderboard", *map(markdown_text, lines)]
    latex = []
    for name, tables in sections:
        markdown += [f"## {markdown_text(name)}", *(table.markdown() for table in tables)]
        latex += [*(as_latex(with_titles(table)) for table in tables), r"\clearpage"]
    texts = {
        MARKDOWN: "\n\n".join(markdown) + "\n",
        "leaderboard.tex": "\n".join([_LATEX_HEAD, *latex, "\\end{document}\n"]),
        "leaderboard.csv": as_csv([csv_record(board, row) for board in boards for row in board.standings.scored]),
        "leaderboard.json": json.dumps(rounded(_as_json(leaderboard))) + "\n",
    }
    return {leaderboard.folder / "tables" / name: text.encode() for name, text in texts.items()}


def _board_tables(board: Board) -> list[Table]:
    main = metrics_table(board.standings, on_a_board=True)
    notes = [*main.notes, f"Board {board.name}{'' if board.standard.task.ranked else ', unranked'}."]
    if any(row.result.method.supplied for row in board.standings.scored):
        notes.append("Supplied maps were made outside the benchmark, so their cost is unknown.")
    return [replace(main, notes=notes), *part_tables(board.standings)]


def csv_record(board: Board, row: Scored) -> dict[str, Any]:
    return rounded(flattened(_record(board, row)))


def _record(board: Board, row: Scored) -> dict[str, Any]:
    return record(row.result, board.standings) | {
        "board": board.name,
        "level_with_leader": row.level_with_leader,
        "seconds_per_sample": row.cost and row.cost.seconds,
        "model_calls_per_sample": row.cost and row.cost.calls,
        "maps_supplied": row.result.method.supplied,
    }


def _as_json(leaderboard: Leaderboard) -> dict[str, Any]:
    return {
        "format": "leaderboard",
        "format_version": 1,
        "overall": list(map(_overall_as_json, leaderboard.overalls)),
        "boards": [
            {
                "board": board.name,
                "task": board.standard.task.as_json(),
                "source": board.standard.source.as_json(),
                "rows": [_record(board, row) for row in board.standings.scored],
            }
            for board in leaderboard.boards
        ],
        "left_out": [dict(zip(("method", "task", "reason"), each, strict=True)) for each in leaderboard.left_out],
    }


def _overall_as_json(overall: Overall) -> dict[str, Any]:
    scores = {row.label: row.score for row in overall.standings.rows}
    return {
        "suite": overall.suite,
        "modality": overall.modality,
        "scores": {label: score and score.mean for label, score in scores.items()},
        "intervals": {
            label: [score.low, score.high] if score and score.low is not None else None
            for label, score in scores.items()
        },
        "ranks": {row.label: list(row.rank) for row in overall.standings.rows if row.rank},
        "boards": [board.name for board in overall.boards],
    }
