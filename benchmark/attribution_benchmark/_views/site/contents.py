"""What each kind of page says: the front page, a task's page and a method's."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._base import registry
from ..._base.files import digest, slug
from ..._boards.examples import may_be_shown
from ..._boards.leaderboard import Board, Leaderboard, Overall
from ..._scores.divisions import without_budget
from ..._scores.standings import ScoredStanding
from ..._store.records import Example, MethodInfo, SampleScore
from ..board_tables import (
    anchor,
    board_tables,
    evidence,
    leaders_table,
    method_page,
    method_table,
    overall_tables,
    sources_note,
    task_page,
)
from ..commands import command_for
from ..names import installed_task, method_title, paper_of, task_heading, with_titles
from ..publish import csv_record
from ..score_tables import metrics_table, part_tables, score_cell
from ..table import Table, shown
from ..wording import division_name, division_notes, task_notes, weak_spot_lines
from .chart import Chart, cost_chart

Examples = Mapping[str, Mapping[str, Sequence[tuple[Example, SampleScore]]]]
"""For each board and method, its examples with their scores."""
_MOST_FEATURED = 4
_ADDRESS = re.compile(r"https://[^\s<>\"]*[^\s<>\".,;)]")


@dataclass(frozen=True)
class Published:
    """A table that also downloads."""

    name: str
    """Of its files."""
    table: Table
    records: Sequence[dict[str, Any]] = ()
    """Its rows of leaderboard.csv."""
    heading: str = ""
    notes: Sequence[str] = ()
    """Those that the page shows above it."""
    cap: int | None = None
    """Its division, which the reader chooses."""


def front_contents(leaderboard: Leaderboard) -> dict[str, Any]:
    # Two suites may count the same boards.
    distinct = {tuple(board.name for board in each.boards): each for each in leaderboard.overalls}
    overalls = list(map(_overall, sorted(distinct.values(), key=lambda each: -len(each.boards))))
    methods = {without_budget(row.label): row.control for board in leaderboard.boards for row in board.standings.scored}
    featured = _featured(leaderboard)
    return {
        "leaders": leaders_table(featured) if any(board.divisions for board in featured) else None,
        "boards": [
            {
                "title": _title(leaderboard, board),
                "page": task_page(board),
                "tables": _scores(board),
                "chart": _chart(board),
            }
            for board in featured
        ],
        "overalls": sorted(overalls, key=lambda each: not each["real"]),
        "tasks": [
            {
                "name": leaderboard.heading(board),
                "title": _title(leaderboard, board),
                "page": task_page(board),
                "real": not may_be_shown(board.standard),
                "about": _description(board),
            }
            for board in leaderboard.boards
        ],
        "methods": [
            {"title": method_title(label), "page": method_page(label), "control": methods[label]}
            for label in sorted(methods, key=lambda label: method_title(label).casefold())
        ],
        "left_out": leaderboard.left_out,
    }


def _featured(leaderboard: Leaderboard) -> Sequence[Board]:
    """Those on real data that no control can win; or else those on any data; or else the first few."""
    counting = [board for overall in leaderboard.overalls for board in overall.boards]
    real = [board for board in counting if not may_be_shown(board.standard)]
    return list({board.name: board for board in real or counting}.values()) or leaderboard.boards[:_MOST_FEATURED]


def _title(leaderboard: Leaderboard, board: Board) -> str:
    task = board.standard.task
    return task_heading(task) + (f" (version {task.version})" if "@" in leaderboard.heading(board) else "")


def _chart(board: Board) -> Chart | None:
    return cost_chart(list(board.divisions.values()) or [board.standings], partial(evidence, board))


def _overall(overall: Overall) -> dict[str, Any]:
    real = not any(may_be_shown(board.standard) for board in overall.boards)
    stand_in = any(board.standard.source.stand_in for board in overall.boards)
    data = "real data" if real else "stand-in data" if stand_in else "synthetic data"
    title = f"{overall.modality.capitalize()} tasks, on {data}"
    name = f"overall-{overall.suite}-{overall.modality}-{digest([board.name for board in overall.boards])[:6]}"
    tables = [
        Published(
            f"{name}-{cap}",
            replace(_in_a_division(table), title=f"Overall scores: {title.lower()}, at a cost of {division_name(cap)}"),
            heading=division_name(cap).capitalize(),
            notes=division_notes(overall.divisions[cap]),
            cap=cap,
        )
        for cap, table in overall_tables(overall).items()
    ]
    return {
        "title": title,
        "real": real,
        "sources": sources_note(overall),
        "tables": tables,
    }


def _scores(board: Board) -> list[Published]:
    tables = []
    for ending, table in board_tables(board).items():
        division = next((each for cap, each in board.divisions.items() if ending == f"-{cap}"), None)
        labels = {row[0].value for row in table.cells}
        records = [csv_record(board, row) for row in board.rows if row.label in labels]
        if division:
            heading, notes = division_name(division.cap).capitalize(), division_notes(division)
            tables.append(Published(board.name + ending, _in_a_division(table), records, heading, notes, division.cap))
        else:
            tables.append(Published(board.name + ending, with_titles(table), records, ending and "Without a rank"))
    return tables


def _in_a_division(table: Table) -> Table:
    """A method stands there once, so its name needs no budget."""
    rows = [[replace(name, value=without_budget(str(name.value))), *others] for name, *others in table.cells]
    return with_titles(replace(table, rows=rows))


def _description(board: Board) -> str:
    installed = installed_task(board.standard.task)
    return installed.description if installed else ""


def task_contents(leaderboard: Leaderboard, board: Board, examples: Examples) -> dict[str, Any]:
    standings, metric = board.standings, board.standings.metric
    first = next(filter(None, examples[board.name].values()), [])
    return {
        "name": leaderboard.heading(board),
        "title": _title(leaderboard, board),
        "board": board,
        "description": _description(board),
        "metric": metric,
        "chance": shown(standings.chance[metric.name], metric),
        "scores": _scores(board),
        "all_metrics": Published(f"{board.name}-metrics", with_titles(metrics_table(standings, on_a_board=True))),
        "by_part": list(map(with_titles, part_tables(standings))),
        "legend": [each.legend for each in standings.columns if each.legend],
        "notes": task_notes(standings),
        "chart": _chart(board),
        "truths": [example for example, _ in first],
        "private": not may_be_shown(board.standard),
        "sections": [_section(leaderboard, board, row, examples) for row in standings.scored],
    }


def _section(leaderboard: Leaderboard, board: Board, row: ScoredStanding, examples: Examples) -> dict[str, Any]:
    label, metric = row.label, board.standings.input_metric
    stand_in = None if examples[board.name][label] else _stand_in(leaderboard, board, label, examples)
    return {
        "id": anchor(label),
        "title": method_title(label),
        "page": method_page(label),
        "control": row.control,
        "score": score_cell(board.standings, row).text,
        "weak_spots": weak_spot_lines([row]),
        "command": command_for([row.result]),
        "built_in": paper_of(label) is not None,
        "models": [shown(score, board.standings.metric, 0) for score in row.unit_scores],
        "examples": [
            (example, f"{metric.title or metric.name} {shown(score.metrics[metric.name], metric, 0)}")
            for example, score in examples[board.name][label]
            if metric.name in score.metrics
        ],
        "stand_in": stand_in and (stand_in.standard.task.name, evidence(stand_in, label)),
    }


def _stand_in(leaderboard: Leaderboard, board: Board, label: str, examples: Examples) -> Board | None:
    """A task with the same kind of model and the same headline, on which the method has pictures."""
    task = board.standard.task
    alike = (
        other
        for other in leaderboard.boards
        if (other.standard.task.model, other.standard.task.headline) == (task.model, task.headline)
        and other.standard.task.modality == task.modality
        and examples[other.name].get(label)
    )
    return next(alike, None)


def method_contents(leaderboard: Leaderboard, label: str) -> dict[str, Any]:
    rows = [(board, row) for board in leaderboard.boards for row in board.rows if without_budget(row.label) == label]
    order = [board.name for board in leaderboard.boards]
    rows.sort(
        key=lambda pair: (
            not pair[0].standard.task.ranked,
            may_be_shown(pair[0].standard),
            order.index(pair[0].name),
            _passes(pair[1]),
        )
    )
    method, title, paper = rows[0][1].result.method, method_title(label), paper_of(label)
    address = _ADDRESS.search(method.citation or "")
    # Its weak spots are those of its dearest row on each board.
    current = {
        board.name: row for board, row in rows if board.standard.task.ranked and "@" not in leaderboard.heading(board)
    }
    settings: dict[str, list[str]] = {}
    for board, row in rows:
        settings.setdefault(_settings(row.result.method), []).append(leaderboard.heading(board))
    records = [csv_record(board, row) for board, row in rows]
    return {
        "title": title,
        "method": method,
        "summary": paper and paper.summary,
        "link": paper.link if paper else address and address[0],
        "built_in": paper is not None,
        "settings": settings,
        "weak_spots": weak_spot_lines(list(current.values())),
        "scores": Published(f"method-{slug(label)}", method_table(leaderboard, title, rows), records),
        "commands": [command_for([row.result]) for _, row in rows],
        "downloads": any(not may_be_shown(board.standard) for board, _ in rows),
    }


def _passes(row: ScoredStanding) -> float:
    return (row.cost and row.cost.passes) or 0


def _settings(method: MethodInfo) -> str:
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in method.parameters.items())


def submit_contents(leaderboard: Leaderboard) -> dict[str, Any]:
    """A leaderboard that lacks the standard suite is someone's own, and asks for the tasks that it has."""
    standards = [board.standard for board in leaderboard.boards if "@" not in leaderboard.heading(board)]
    names = {each.task.name for each in standards if not each.task.own_data}
    is_ours = names >= set(registry.load("suite", "standard").tasks)
    own = [each.model_copy(update={"method": each.method.model_copy(update={"label": "mine"})}) for each in standards]
    needs_a_folder = leaderboard.folder.name != "leaderboards" or any(each.task.own_data for each in standards)
    return {
        "scoring": "benchmark evaluate --method mine.py --suite standard"
        if is_ours
        else command_for(own).replace("FILE.py", "mine.py"),
        "is_ours": is_ours,
        "fetches": any(not may_be_shown(each) and not each.task.own_data for each in standards),
        "folder": leaderboard.folder.name,
        "option": f" --dir {shlex.quote(leaderboard.folder.name)}" if needs_a_folder else "",
    }
