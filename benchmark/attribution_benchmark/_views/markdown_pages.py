"""A leaderboard in Markdown: one page to read, which links to a page for each board."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from .._boards.examples import may_be_shown
from .._boards.leaderboard import Board, Leaderboard
from .board_tables import board_tables, board_title, overall_tables, without_own_budget
from .names import task_description, with_titles
from .overview import overview
from .score_tables import metrics_table, part_tables
from .table import Table, markdown_text
from .wording import division_name, legend

_FRONT, _OVERALL, _BOARDS = "leaderboard.md", "overall.md", "boards"
_BOARD_FILE = re.compile(r".+-v\d+\.\d+-\w+\.md")
_BACK = f"[Back to the leaderboard]({{}}{_FRONT})"
_BOARD_LEGEND = (
    "Beats controls: whether the method is significantly ahead of the best control that is not given a ground truth.",
    "Seconds: for one input, on the submitter's hardware.",
)


def markdown_files(leaderboard: Leaderboard) -> dict[str, str]:
    """Return each page's text, by its path in the folder of tables."""
    pages = {_FRONT: _front_page(leaderboard)}
    if leaderboard.overalls:
        tables = [table.markdown() for table in overall_section(leaderboard)]
        pages[_OVERALL] = ["# Overall scores", _BACK.format(""), *tables]
    for board in leaderboard.boards:
        pages[_address(board, None)] = _board_page(leaderboard, board)
    return {name: "\n\n".join(blocks) + "\n" for name, blocks in pages.items()}


def outdated_pages(folder: Path, current: Mapping[Path, bytes]) -> list[Path]:
    """Return the pages of an earlier build that this one does not write."""
    boards = [file for file in (folder / "tables" / _BOARDS).glob("*.md") if _BOARD_FILE.fullmatch(file.name)]
    candidates = [file for file in [folder / "tables" / _OVERALL, *boards] if file not in current and file.is_file()]
    # A file of the user's own may have such a name, but it lacks our link.
    link = _BACK.partition("(")[0].encode()
    return [file for file in candidates if link in file.read_bytes()]


def _address(board: Board, cap: int | None) -> str:
    page = f"{_BOARDS}/{board.name}.md"
    return page if cap is None else f"{page}#{division_name(cap).replace(' ', '-')}"


def _front_page(leaderboard: Leaderboard) -> list[str]:
    blocks = ["# Attribution leaderboard"]
    for section in overview(leaderboard, _address):
        blocks += [f"## {section.heading}", section.introduction, section.table.markdown(with_links=True)]
    blocks += ["## All boards", "A board has every method's score on one task, with intervals and ranks."]
    for heading, is_built_in in (("On real data", False), ("On data that come with the package", True)):
        boards = [board for board in leaderboard.boards if may_be_shown(board.standard) == is_built_in]
        if boards:
            blocks += [f"### {heading}", "\n".join(_list_item(leaderboard, board) for board in boards)]
    if leaderboard.overalls:
        blocks.append(f"[Overall scores]({_OVERALL}) average over the tasks that no control can win.")
    for table in left_out_section(leaderboard):
        blocks += ["## Left out", table.markdown()]
    return [block for block in blocks if block]


def _list_item(leaderboard: Leaderboard, board: Board) -> str:
    link = f"[{markdown_text(board_title(leaderboard, board))}]({_address(board, None)})"
    description = task_description(board.standard.task)
    about = f": {markdown_text(description)}" if description else ""
    return f"- {link}{about} ({markdown_text(leaderboard.heading(board))})"


def _board_page(leaderboard: Leaderboard, board: Board) -> list[str]:
    blocks = [f"# {markdown_text(board_title(leaderboard, board))}", _BACK.format("../")]
    for heading, tables in _headed_tables(board).items():
        blocks.append(f"## {heading}")
        blocks += [table.markdown() for table in tables]
    return [*blocks, "## Definitions", _as_a_list([*legend([board.standings]), *_BOARD_LEGEND])]


def _as_a_list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(line)}" for line in lines)


def _headed_tables(board: Board) -> dict[str, list[Table]]:
    tables = board_tables(board)
    headed = {}
    for cap in board.divisions:
        headed[division_name(cap).capitalize()] = [without_own_budget(tables[f"-{cap}"], cap)]
    if "-apart" in tables:
        headed["Without a rank"] = [with_titles(tables["-apart"])]
    metrics = metrics_table(board.standings, on_a_board=True)
    board_note = f"Board {board.name}." if board.standard.task.ranked else f"Board {board.name}, unranked."
    metrics = replace(metrics, notes=[*metrics.notes, board_note])
    headed["All metrics"] = [with_titles(table) for table in [metrics, *part_tables(board.standings)]]
    return headed


def board_section(board: Board) -> list[Table]:
    return [table for tables in _headed_tables(board).values() for table in tables]


def overall_section(leaderboard: Leaderboard) -> list[Table]:
    tables = []
    for overall in leaderboard.overalls:
        tables += [without_own_budget(table, cap) for cap, table in sorted(overall_tables(overall).items())]
    return tables


def left_out_section(leaderboard: Leaderboard) -> list[Table]:
    return [Table(["Method", "Task", "Reason"], leaderboard.left_out, left=3)] if leaderboard.left_out else []
