"""The tables of a board, and of an overall score."""

from .._boards.leaderboard import Board, Overall
from .._scores.comparison import leaders
from .._scores.intervals import Mean
from .score_tables import (
    RANK_LEGEND,
    breakdown_table,
    chance_cells,
    columns_of,
    headings,
    percent,
    rank_cell,
    score_cells,
    task_notes,
    task_title,
)
from .table import Table

MARKS = (
    RANK_LEGEND,
    "Beats controls: above the best control that is not told the answer, at 95%.",
    "Seconds and model calls are for each sample, on the submitter's hardware.",
)
ANSWERS = {True: "yes", False: "no", None: ""}


def board_tables(board: Board) -> list[Table]:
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
            *([ANSWERS[each.beats_controls]] if ranked else []),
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
    ahead = leaders({each.result.method.label: each.rank for each in board.rows if each.rank}, results[0].method.label)
    bold = frozenset((at, 0) for at, result in enumerate(results) if result.method.label in ahead)
    main = Table(header, rows, task_title(standard), notes, rule_before=methods, bold=bold)
    return [main, *filter(None, [breakdown_table(standard, results)])]


def interval_of(overall: Mean) -> list[float] | None:
    half = overall.half_width
    return None if half is None else [overall.value - half, min(overall.value + half, 1.0)]


def overall_table(overall: Overall) -> Table:
    def cell(mean: Mean | None) -> str:
        return "-" if mean is None else percent(mean.value)

    def with_ends(mean: Mean | None) -> str:
        ends = mean and interval_of(mean)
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
