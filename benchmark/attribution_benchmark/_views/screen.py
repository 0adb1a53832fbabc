"""The one screen in which `benchmark evaluate` ends: the run's summary, and what to do next."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .._scores.standings import TaskStandings
from .summary import Prose, summary_of
from .table import printable

WIDTH, HEIGHT = 100, 64
_MARKS = {"list": "- ", "verdict": "  "}


def screen(tasks: Sequence[TaskStandings], report: Path, next_command: Sequence[str]) -> str:
    """For one method it keeps to WIDTH and HEIGHT, save for a path or a command, which cannot be broken."""
    summary = summary_of(tasks, WIDTH)
    blocks = [[*replace(table, notes=()).text().splitlines(), *_wrapped(table.notes)] for table in summary.tables]
    prose = list(map(_lines, summary.prose))
    ending = [f"Report: {printable(str(report))}", f"Next:   {printable(shlex.join(next_command))}"]
    if len(summary.methods) == 1:
        prose = _fitted(prose, HEIGHT - sum(len(block) + 1 for block in blocks) - len(ending))
    return "\n\n".join("\n".join(block) for block in [*blocks, *prose, ending])


def _lines(prose: Prose) -> list[str]:
    return [*_wrapped([prose.heading]), *_wrapped(prose.lines, _MARKS.get(prose.kind, ""))]


def _fitted(blocks: Sequence[list[str]], room: int) -> list[list[str]]:
    """The longest block is cut short, a line at a time, until all fit. Each keeps its first lines."""
    kept = [list(block) for block in blocks if block]
    while sum(len(block) + 1 for block in kept) > room and len(longest := max(kept, key=len, default=[])) > 3:
        longest[-2:] = ["  ... The report has the rest."]
    return kept


def _wrapped(paragraphs: Sequence[str], mark: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, mark, "    " if mark.isspace() else "  ", break_on_hyphens=False)
    return [line for paragraph in paragraphs for line in wrapper.wrap(printable(paragraph))]
