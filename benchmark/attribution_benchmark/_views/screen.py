"""The one screen that `benchmark evaluate` prints: each table when it is ready, and then the rest of the summary."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .._base.text import printable
from .._scores.standings import TaskStandings, run_standings
from .._store.records import Result
from .summary import Prose, headline_tables, summary_of
from .table import Table

WIDTH, HEIGHT = 100, 72
_MARKS = {"list": "- ", "verdict": "  "}


class Screen:
    """For one method it keeps to WIDTH and HEIGHT, except for a path or a command, which cannot be broken."""

    def __init__(self) -> None:
        self.tasks: list[TaskStandings] = []
        self._lines_shown = 0

    def tables_of(self, results: Sequence[Result]) -> str:
        """Add some finished tasks, and return their tables. A blank line follows each."""
        tasks = list(run_standings(results).values())
        self.tasks += tasks
        blocks = list(map(_table_lines, headline_tables(tasks, WIDTH)))
        self._lines_shown += _height(blocks)
        return "".join("\n".join(block) + "\n\n" for block in blocks)

    def ending(self, report: Path, next_command: Sequence[str]) -> str:
        """Return what follows the last task's tables."""
        summary = summary_of(self.tasks, WIDTH)
        tables = list(map(_table_lines, summary.added_tables))
        prose = list(map(prose_lines, summary.prose))
        ending = [f"Report: {printable(str(report))}", f"Next:   {printable(shlex.join(next_command))}"]
        has_a_verdict = any(block.kind == "verdict" for block in summary.prose)
        if len(summary.methods) == 1 and not has_a_verdict:  # a verdict ends in its limits, which must not be cut
            prose = _fitted(prose, HEIGHT - self._lines_shown - _height(tables) - len(ending))
        return "\n\n".join("\n".join(block) for block in [*tables, *prose, ending])


def _table_lines(table: Table) -> list[str]:
    return [*replace(table, notes=()).text().splitlines(), *_wrapped(table.notes)]


def prose_lines(prose: Prose) -> list[str]:
    return [*_wrapped([prose.heading]), *_wrapped(prose.lines, _MARKS.get(prose.kind, ""))]


def _fitted(blocks: Sequence[list[str]], room: int) -> list[list[str]]:
    """Cut the longest block short, a line at a time, until all fit. Each keeps its first lines."""
    kept = [list(block) for block in blocks if block]
    while _height(kept) > room:
        longest = max(kept, key=len, default=[])
        if len(longest) <= 3:
            break
        longest[-2:] = ["  ... The report has the rest."]
    return kept


def _height(blocks: Sequence[list[str]]) -> int:
    """Count the blocks' lines, with a blank one after each block."""
    return sum(len(block) + 1 for block in blocks)


def _wrapped(paragraphs: Sequence[str], mark: str = "") -> list[str]:
    indent = "    " if mark.isspace() else "  "
    wrapper = textwrap.TextWrapper(WIDTH, initial_indent=mark, subsequent_indent=indent, break_on_hyphens=False)
    lines = []
    for paragraph in paragraphs:
        lines += wrapper.wrap(printable(paragraph))
    return lines
