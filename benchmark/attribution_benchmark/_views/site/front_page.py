"""What the front page says: the overall boards, and the way to everything else."""

from typing import Any

from ..._base.files import digest
from ..._boards.examples import may_be_shown
from ..._boards.leaderboard import Leaderboard, Overall
from ..names import installed_task, method_title
from .addresses import method_page, task_page
from .chart import Entry, cost_chart
from .grids import board_grid, overall_estimate, overall_grid


def front_values(leaderboard: Leaderboard) -> dict[str, Any]:
    # Two suites may count the same boards.
    distinct = {tuple(board.name for board in each.boards): each for each in leaderboard.overalls}
    overalls = list(map(_overall, sorted(distinct.values(), key=lambda each: -len(each.boards))))
    real = [each for each in overalls if each["real"]]
    methods = {row.result.method.label: row.result.method.control for b in leaderboard.boards for row in b.rows}
    first = leaderboard.boards[0] if leaderboard.boards and not overalls else None
    return {
        "overalls": real or overalls,
        "others": [each for each in overalls if real and not each["real"]],
        "first": first and {"name": leaderboard.heading(first), "page": task_page(first), "grid": board_grid(first)},
        "tasks": [
            {
                "name": leaderboard.heading(board),
                "page": task_page(board),
                "real": not may_be_shown(board.standard),
                "about": task.description if (task := installed_task(board.standard.task)) else "",
            }
            for board in leaderboard.boards
        ],
        "methods": [
            {"title": method_title(label), "page": method_page(label), "control": methods[label]}
            for label in sorted(methods, key=lambda label: method_title(label).casefold())
        ],
        "left_out": leaderboard.left_out,
    }


def _overall(overall: Overall) -> dict[str, Any]:
    real = not any(may_be_shown(board.standard) for board in overall.boards)
    stand_in = any(board.standard.source.stand_in for board in overall.boards)
    data = "real data" if real else "stand-in data" if stand_in else "synthetic data"
    title = f"{overall.modality.capitalize()} tasks, on {data}"
    name = f"overall-{overall.suite}-{overall.modality}-{digest([board.name for board in overall.boards])[:6]}"
    entries = []
    for label, mean in overall.overall.items():
        costs = [row.cost for board in overall.boards for row in board.rows if row.result.method.label == label]
        if mean and all(costs) and label not in overall.controls:
            calls = sum(cost.calls for cost in costs if cost) / len(costs)
            entries.append(Entry(method_title(label), method_page(label), calls, overall_estimate(mean)))
    return {
        "title": title,
        "real": real,
        "sources": list(dict.fromkeys(board.standard.source.description.partition(";")[0] for board in overall.boards)),
        "grid": overall_grid(overall, name, f"Overall scores: {title.lower()}"),
        "chart": cost_chart(entries),
    }
