"""Progress on standard error: bars on a terminal or in a notebook, plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from .._base.progress import Advance, Progress
from .._engine.estimate import duration

_SECONDS_BETWEEN_LINES = 30


class ConsoleProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        self._bars = Bars(
            *columns, console=self._console, transient=True, redirect_stdout=False, speed_estimate_period=600
        )

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Advance]:
        """Show a progress bar. One that is opened inside another stands below it."""
        if not (self._console.is_terminal or self._console.is_jupyter):
            yield self._lines(description, total)
            return
        task = self._bars.add_task(description, total=total)
        self._bars.start()
        try:
            yield lambda amount: self._bars.advance(task, amount)
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self._bars.stop()

    def note(self, message: str) -> None:
        self._console.print(message)

    def _lines(self, description: str, total: float | None) -> Advance:
        done = 0.0
        started = last = time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, last
            done += amount
            now = time.monotonic()
            if total and 0 < done < total and now - last > _SECONDS_BETWEEN_LINES:
                last = now
                left = (now - started) * (total - done) / done
                self.note(f"{description}: {done / total:.0%}, about {duration(left)} left")

        return advance
