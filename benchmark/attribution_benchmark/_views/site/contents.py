"""What each kind of page says: the front page, a task's page and a method's."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._base import registry
from ..._base.files import digest, slug
from ..._boards.examples import may_be_shown
from ..._boards.leaderboard import Board, Leaderboard, Overall
from ..._scores.rows import ScoredStanding
from ..._store.records import Example, MethodInfo
from ..._store.row_name import RowName
from ..._store.samples import SampleScore
from ..board_tables import (
    anchor,
    board_tables,
    board_title,
    budget_anchor,
    evidence,
    method_page,
    method_table,
    overall_tables,
    parts_note,
    sources_note,
    task_page,
    without_own_budget,
)
from ..commands import command_for, commands_for
from ..names import data_name, in_todays_words, method_title, model_name, paper_of, task_description, with_titles
from ..overview import overview
from ..publish import csv_record
from ..score_tables import metrics_table, part_tables, score_cell
from ..table import Table, shown
from ..wording import division_name, division_notes, legend, task_notes, weak_spot_lines
from .chart import Chart, cost_chart

Examples = Mapping[str, Mapping[str, Sequence[tuple[Example, SampleScore]]]]
"""For each board and method, its examples with their scores."""
_MOST_FEATURED = 4
"""A leaderboard with no more boards than this has them all on its front page."""
_ADDRESS = re.compile(r"https://[^\s<>\"]*[^\s<>\".,;)]")


@dataclass(frozen=True)
class Published:
    """A table that also downloads."""

    name: str
    """The name of its files, without the suffix."""
    table: Table
    records: Sequence[dict[str, Any]] = ()
    """Its rows of leaderboard.csv."""
    heading: str = ""
    notes: Sequence[str] = ()
    """The notes that the page shows above it."""
    cap: int | None = None
    """Its compute budget, which the reader chooses."""


def methods_on(leaderboard: Leaderboard) -> dict[RowName, bool]:
    """Return each method that has a page, and whether it is a control."""
    is_control = {}
    for board in leaderboard.boards:
        for row in board.standings.scored:
            is_control[row.row_name.without_budget()] = row.control
    return is_control


def front_contents(leaderboard: Leaderboard) -> dict[str, Any]:
    # Two suites may count the same boards.
    distinct = {tuple(board.name for board in overall.boards): overall for overall in leaderboard.overalls}
    largest_first = sorted(distinct.values(), key=lambda overall: -len(overall.boards))
    overalls = [_overall(overall) for overall in largest_first]
    is_control = methods_on(leaderboard)
    featured = leaderboard.boards if len(leaderboard.boards) <= _MOST_FEATURED else []
    return {
        "overview": overview(leaderboard, _address),
        "boards": [
            {
                "title": board_title(leaderboard, board),
                "page": task_page(board),
                "tables": _scores(board),
                "chart": _chart(board),
                "metric": board.standings.metric,
            }
            for board in featured
        ],
        "overalls": sorted(overalls, key=lambda overall: not overall["real"]),
        "tasks": [
            {
                "name": leaderboard.heading(board),
                "title": board_title(leaderboard, board),
                "page": task_page(board),
                "real": not may_be_shown(board.standard),
                "about": task_description(board.standard.task),
            }
            for board in leaderboard.boards
        ],
        "methods": [
            {"title": method_title(name), "page": method_page(name), "control": is_control[name]}
            for name in sorted(is_control, key=lambda name: method_title(name).casefold())
        ],
        "left_out": leaderboard.left_out,
    }


def _address(board: Board, cap: int | None) -> str:
    return task_page(board) if cap is None else f"{task_page(board)}#{budget_anchor(board, cap)}"


def _chart(board: Board) -> Chart | None:
    return cost_chart(list(board.divisions.values()) or [board.standings], partial(evidence, board))


def _overall(overall: Overall) -> dict[str, Any]:
    real = not any(may_be_shown(board.standard) for board in overall.boards)
    stand_in = any(board.standard.source.stand_in for board in overall.boards)
    if real:
        data = "real data"
    elif stand_in:
        data = "demo data"
    else:
        data = "synthetic data"
    title = f"{overall.modality.capitalize()} tasks, on {data}"
    name = f"overall-{overall.suite}-{overall.modality}-{digest([board.name for board in overall.boards])[:6]}"
    tables = [
        Published(
            f"{name}-{cap}",
            without_own_budget(table, cap),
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
    divisions = {f"-{cap}": division for cap, division in board.divisions.items()}
    tables = []
    for ending, table in board_tables(board).items():
        name = board.name + ending
        division = divisions.get(ending)
        listed = {row[0].value for row in table.cells}
        records = [csv_record(board, row) for row in board.rows if row.row_name in listed]
        if division and division.cap:
            heading = division_name(division.cap).capitalize()
            notes = division_notes(division)
            tables.append(
                Published(
                    budget_anchor(board, division.cap),
                    without_own_budget(table, division.cap),
                    records,
                    heading,
                    notes,
                    division.cap,
                )
            )
        else:
            heading = "Without a rank" if ending else ""
            tables.append(Published(name, with_titles(table), records, heading))
    return tables


def task_contents(leaderboard: Leaderboard, board: Board, examples: Examples) -> dict[str, Any]:
    standings = board.standings
    metric = standings.metric
    truths = []  # from the first method that has examples
    for scored_examples in examples[board.name].values():
        if scored_examples:
            truths = [example for example, _ in scored_examples]
            break
    return {
        "name": leaderboard.heading(board),
        "title": board_title(leaderboard, board),
        "board": board,
        "description": task_description(board.standard.task),
        "task": in_todays_words(board.standard.task),
        "data": data_name(board.standard.source),
        "metric": metric,
        "chance": shown(standings.chance[metric.name], metric),
        "scores": _scores(board),
        "parts_note": parts_note(standings),
        "all_metrics": Published(f"{board.name}-metrics", with_titles(metrics_table(standings, on_a_board=True))),
        "by_part": list(map(with_titles, part_tables(standings))),
        "legend": legend([standings]),
        "notes": task_notes(standings),
        "chart": _chart(board),
        "truths": truths,
        "private": not may_be_shown(board.standard),
        "sections": [_section(leaderboard, board, row, examples) for row in standings.scored],
    }


def _section(leaderboard: Leaderboard, board: Board, row: ScoredStanding, examples: Examples) -> dict[str, Any]:
    label = row.label
    metric = board.standings.input_metric
    stand_in = None if examples[board.name][label] else _stand_in(leaderboard, board, label, examples)
    model_scores = row.unit_scores if row.summary.interval_over == "trials" else []
    return {
        "id": anchor(label),
        "title": method_title(row.row_name),
        "page": method_page(row.row_name),
        "control": row.control,
        "score": score_cell(board.standings, row).text,
        "weak_spots": weak_spot_lines([row]),
        "command": command_for(row.result),
        "built_in": paper_of(row.row_name.name) is not None,
        "models": [shown(score, board.standings.metric, 0) for score in model_scores],
        "examples": [
            (example, f"{metric.title or metric.name} {shown(score.metrics[metric.name], metric, 0)}")
            for example, score in examples[board.name][label]
            if metric.name in score.metrics
        ],
        "stand_in": (board_title(leaderboard, stand_in), evidence(stand_in, label)) if stand_in else None,
    }


def _stand_in(leaderboard: Leaderboard, board: Board, label: str, examples: Examples) -> Board | None:
    """Find a board of demo data with the same kind of model and the same headline, on which the method has maps."""
    for other in leaderboard.boards:
        same_headline = other.standard.task.headline == board.standard.task.headline
        if same_headline and _kinds_of_model(board) <= _kinds_of_model(other) and examples[other.name].get(label):
            return other
    return None


def _kinds_of_model(board: Board) -> set[str]:
    """Return the names of a board's models without their sizes, which follow in brackets."""
    return {name.partition(" (")[0] for name in model_name(board.standard.task).split(", ")}


def method_contents(leaderboard: Leaderboard, row_name: RowName) -> dict[str, Any]:
    rows = []
    for board in leaderboard.boards:
        rows += [(board, row) for row in board.rows if row.row_name.without_budget().label == row_name.label]
    order = [board.name for board in leaderboard.boards]

    def position(pair: tuple[Board, ScoredStanding]) -> tuple[bool, bool, int, float]:
        """Put ranked tasks first, then those on real data. On each board the cheapest row comes first."""
        board, row = pair
        return not board.standard.task.ranked, may_be_shown(board.standard), order.index(board.name), _passes(row)

    rows.sort(key=position)
    _, first_row = rows[0]
    method = first_row.result.method
    title = method_title(row_name)
    paper = paper_of(row_name.name)
    if paper:
        link = paper.link
    else:
        address = _ADDRESS.search(method.citation or "")
        link = address[0] if address else None

    # Its weak spots are those of its most expensive row on each board, which comes last.
    current = {}
    for board, row in rows:
        if board.standard.task.ranked and not leaderboard.is_superseded(board):
            current[board.name] = row
    settings: dict[str, list[str]] = {}
    for board, row in rows:
        settings.setdefault(_settings(row.result.method), []).append(leaderboard.heading(board))
    records = [csv_record(board, row) for board, row in rows]
    return {
        "title": title,
        "method": method,
        "summary": paper.summary if paper else None,
        "link": link,
        "built_in": paper is not None,
        "settings": settings,
        "weak_spots": weak_spot_lines(list(current.values())),
        "scores": Published(f"method-{slug(row_name.label)}", method_table(leaderboard, title, rows), records),
        "commands": [command_for(row.result) for _, row in rows],
        "downloads": any(not may_be_shown(board.standard) for board, _ in rows),
    }


def _passes(row: ScoredStanding) -> float:
    if row.cost is None or row.cost.passes is None:
        return 0
    return row.cost.passes


def _settings(method: MethodInfo) -> str:
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in method.parameters.items())


def submit_contents(leaderboard: Leaderboard) -> dict[str, Any]:
    """Return the contents of the page on submitting a method.

    A leaderboard that lacks the standard suite is someone's own, and asks for the tasks that it has.
    """
    standards = [board.standard for board in leaderboard.boards if not leaderboard.is_superseded(board)]
    names = {result.task.name for result in standards if not result.task.own_data}
    is_ours = names >= set(registry.load("suite", "standard").tasks)
    if is_ours:
        scoring = "benchmark evaluate --method mine.py --suite standard"
    else:
        # Under a name that no built-in has, the command names a method's file.
        relabelled = []
        for result in standards:
            method = result.method.model_copy(update={"name": "mine", "arguments": {}})
            relabelled.append(result.model_copy(update={"method": method}))
        scoring = "\n".join(commands_for(relabelled)).replace("FILE.py", "mine.py")
    needs_a_folder = leaderboard.folder.name != "leaderboards" or any(result.task.own_data for result in standards)
    return {
        "scoring": scoring,
        "is_ours": is_ours,
        "fetches": any(not may_be_shown(result) and not result.task.own_data for result in standards),
        "folder": leaderboard.folder.name,
        "option": f" --dir {shlex.quote(leaderboard.folder.name)}" if needs_a_folder else "",
    }
