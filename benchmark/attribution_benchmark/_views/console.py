"""Progress on standard error: bars on a terminal or in a notebook, plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from .._base.progress import Advance, Progress

_SECONDS_BETWEEN_LINES = 60


class ConsoleProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Advance]:
        if not (self._console.is_terminal or self._console.is_jupyter):
            yield self._lines(description, total)
            return
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        with Bars(*columns, console=self._console, transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(description, total=total)
            yield lambda amount: bars.advance(task, amount)

    def note(self, message: str) -> None:
        self._console.print(message)

    def _lines(self, description: str, total: float | None) -> Advance:
        done, last = 0.0, time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, last
            done += amount
            if total and time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                self.note(f"{description}: {done / total:.0%}")

        return advance
