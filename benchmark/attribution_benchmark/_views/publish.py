"""The published tables, as a pure function of the submitted results."""

import json
from pathlib import Path
from typing import Any

from .._boards.leaderboard import Board, Leaderboard, Row
from .board_tables import MARKS, board_tables, interval_of, overall_table
from .evaluation import flat_row, row
from .latex import as_latex
from .paper_tables import for_a_paper
from .score_tables import legend
from .table import Table, as_csv, markdown_text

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
    sections += [(leaderboard.heading(board), board_tables(board)) for board in boards]
    if leaderboard.left_out:
        sections.append(("Left out", [Table(["Method", "Task", "Reason"], leaderboard.left_out, left=3)]))
    lines = [*legend([board.standard for board in boards]), *MARKS]
    markdown = ["# Attribution leaderboard", *map(markdown_text, lines)]
    latex = []
    for name, tables in sections:
        markdown += [f"## {markdown_text(name)}", *(table.markdown() for table in tables)]
        latex += [*(as_latex(for_a_paper(table)) for table in tables), r"\clearpage"]
    texts = {
        "leaderboard.md": "\n\n".join(markdown) + "\n",
        "leaderboard.tex": "\n".join([_LATEX_HEAD, *latex, "\\end{document}\n"]),
        "leaderboard.csv": as_csv([each for board in boards for each in csv_rows(board)]),
        "leaderboard.json": json.dumps(rounded(_as_json(leaderboard))) + "\n",
    }
    return {leaderboard.folder / "tables" / name: text.encode() for name, text in texts.items()}


def csv_rows(board: Board) -> list[dict[str, Any]]:
    return [rounded(flat_row(each.result, each.rank) | _standing(board, each)) for each in board.rows]


def _standing(board: Board, each: Row) -> dict[str, Any]:
    return {
        "board": board.name,
        "other_weights": False,  # a released key; such a result is now left out
        "beats_controls": each.beats_controls,
        "level_with_leader": each.level_with_leader,
        "seconds_per_sample": each.cost and each.cost[0],
        "model_calls_per_sample": each.cost and each.cost[1],
        "maps_supplied": each.result.method.supplied,
    }


def _as_json(leaderboard: Leaderboard) -> dict[str, Any]:
    boards, overalls, left_out = leaderboard.boards, leaderboard.overalls, leaderboard.left_out
    return {
        "format": "leaderboard",
        "format_version": 1,
        "overall": [
            {
                "suite": each.suite,
                "modality": each.modality,
                "scores": {label: mean and mean.value for label, mean in each.overall.items()},
                "intervals": {label: mean and interval_of(mean) for label, mean in each.overall.items()},
                "ranks": {label: list(rank) for label, rank in each.ranks.items()},
                "boards": [board.name for board in each.boards],
            }
            for each in overalls
        ],
        "boards": [
            {
                "board": board.name,
                "task": board.standard.task.as_json(),
                "source": board.standard.source.as_json(),
                "rows": [row(each.result, each.rank) | _standing(board, each) for each in board.rows],
            }
            for board in boards
        ],
        "left_out": [dict(zip(("method", "task", "reason"), each, strict=True)) for each in left_out],
    }


def rounded(value: Any) -> Any:
    """So that the files are the same on every machine."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return round(value, 5) + 0.0 if isinstance(value, float) else value
