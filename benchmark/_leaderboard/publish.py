"""The published files, as a pure function of the submitted results."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._reporting.evaluation import flat_row, row
from .._reporting.pages import render
from .._reporting.score_tables import (
    RANK_LEGEND,
    breakdown_table,
    chance_cells,
    columns_of,
    headings,
    legend,
    percent,
    rank_cell,
    score_cells,
    task_notes,
    task_title,
)
from .._reporting.table import Table, as_csv, markdown_text
from .._scoring.intervals import Mean
from .boards import Board, Overall, Row, boards_of, overall_scores, why_left_out
from .review import Review, place_of, result_files, review

_MARKS = (
    RANK_LEGEND,
    "Beats controls: above the best control that is not told the answer, at 95%.",
    "Seconds and model calls are for each sample, on the submitter's hardware.",
)
_ANSWERS = {True: "yes", False: "no", None: ""}
_LATEX_HEAD = "\n".join(
    [
        r"\documentclass{article}",
        r"\usepackage[landscape,margin=1.2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
    ]
)


def published_files(folder: Path) -> tuple[dict[Path, bytes], list[str]]:
    """What to write, and a line for each result that is left out."""
    accepted, left_out = [], []
    for each in review(result_files(folder), folder):
        if reason := _reason_to_leave_out(each, folder):
            names = (
                (each.result.method.label, each.result.task.name)
                if each.result
                else (each.file.stem, each.file.parent.name)
            )
            left_out.append([*names, reason])
        else:
            accepted.append(each)
    boards = boards_of(accepted)
    overalls = list(overall_scores(boards))
    sections = [("Overall", [_overall_table(each) for each in overalls])] if overalls else []
    sections += [(_heading(board, boards), _board_tables(board)) for board in boards]
    if left_out:
        sections.append(("Left out", [Table(["Method", "Task", "Reason"], left_out, left=3)]))
    lines = [*legend([board.standard for board in boards]), *_MARKS]
    markdown = ["# Attribution leaderboard", *map(markdown_text, lines)]
    for name, tables in sections:
        markdown += [f"## {markdown_text(name)}", *(table.markdown() for table in tables)]
    latex = [f"{table.latex()}\n\\clearpage" for _, tables in sections for table in tables]
    rows = [
        _rounded(flat_row(each.result, each.rank) | _standing(board, each)) for board in boards for each in board.rows
    ]
    texts = {
        "tables/leaderboard.md": "\n\n".join(markdown) + "\n",
        "tables/leaderboard.tex": "\n".join([_LATEX_HEAD, *latex, "\\end{document}\n"]),
        "tables/leaderboard.csv": as_csv(rows),
        "tables/leaderboard.json": json.dumps(_rounded(_as_json(boards, overalls, left_out))) + "\n",
    }
    files = {folder / name: text.encode() for name, text in texts.items()}
    files[folder / "site/index.html"] = render("leaderboard.html", sections=sections, legend=lines)
    return files, [f"Left out {method} on {task}: {reason}." for method, task, reason in left_out]


def _reason_to_leave_out(each: Review, folder: Path) -> str | None:
    if each.faults or each.result is None:
        return f"it does not verify: {each.faults[0]}"
    if each.file != (place := place_of(each.result, folder)):
        return f"it belongs at {place.relative_to(folder).as_posix()}; use `benchmark leaderboard submit`"
    return why_left_out(each.result)


def _heading(board: Board, boards: Sequence[Board]) -> str:
    """An earlier version is named as `--task` takes it."""
    task, others = board.standard.task, (each.standard.task for each in boards)
    superseded = any(other.name == task.name and other.version > task.version for other in others)
    return f"{task.name}@{task.version}" if superseded else task.name


def _board_tables(board: Board) -> list[Table]:
    standard = board.standard
    assert standard.summary
    results = [each.result for each in board.rows]
    metrics = columns_of([standard])
    ranked = standard.task.ranked
    rows = [
        [
            each.result.method.label + (" (maps supplied)" if each.result.method.supplied else ""),
            *([rank_cell(each.rank)] if ranked else []),
            *(score_cells(each.result.summary, metrics) if each.result.summary else []),
            *([_ANSWERS[each.beats_controls]] if ranked else []),
            *([f"{each.cost[0]:.3f}", f"{each.cost[1]:.0f}"] if each.cost else ["-", "-"]),
        ]
        for each in board.rows
    ]
    rows.append(["chance", *[""] * ranked, *chance_cells([standard], metrics), *[""] * (ranked + 2)])
    notes = [*task_notes(standard, results), f"Board {board.name}{'' if ranked else ', unranked'}."]
    if any(result.method.supplied for result in results):
        notes.append("Supplied maps were made outside the benchmark, so their cost is unknown.")
    header = ["Method", *["Rank"] * ranked, *headings(metrics), *["Beats controls"] * ranked, "Seconds", "Calls"]
    methods = sum(not result.method.control for result in results)
    main = Table(header, rows, task_title(standard), notes, rule_before=methods)
    return [main, *filter(None, [breakdown_table(standard, results)])]


def _interval(overall: Mean) -> list[float] | None:
    half = overall.half_width
    return None if half is None else [overall.value - half, min(overall.value + half, 1.0)]


def _overall_table(overall: Overall) -> Table:
    def cell(mean: Mean | None) -> str:
        return "-" if mean is None else percent(mean.value)

    def with_ends(mean: Mean | None) -> str:
        ends = mean and _interval(mean)
        return cell(mean) + (f" ({', '.join(map(percent, ends))})" if ends else "")

    rows = [
        [
            label,
            rank_cell(overall.ranks.get(label)),
            with_ends(mean),
            *(cell(overall.scores[label].get(board.name)) for board in overall.boards),
        ]
        for label, mean in overall.overall.items()
    ]
    notes = [
        "Each is (headline - chance) / (1 - chance), as a percentage. A method that lacks a task has no overall score.",
        "On "
        + " and ".join(dict.fromkeys(b.standard.source.description.partition(";")[0] for b in overall.boards))
        + ".",
    ]
    header = ["Method", "Rank", "Overall", *(board.standard.task.name for board in overall.boards)]
    title = f"Suite {overall.suite}, {overall.modality} tasks"
    return Table(header, rows, title, notes, rule_before=len(rows) - len(overall.controls))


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


def _as_json(boards: Sequence[Board], overalls: Sequence[Overall], left_out: Sequence[Sequence[str]]) -> dict[str, Any]:
    return {
        "format": "leaderboard",
        "format_version": 1,
        "overall": [
            {
                "suite": each.suite,
                "modality": each.modality,
                "scores": {label: mean and mean.value for label, mean in each.overall.items()},
                "intervals": {label: mean and _interval(mean) for label, mean in each.overall.items()},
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


def _rounded(value: Any) -> Any:
    """So that the files are the same on every machine."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return round(value, 5) + 0.0 if isinstance(value, float) else value
