"""How long work reports on itself. The default says nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


class Progress:
    def __init__(self) -> None:
        self._said: set[str] = set()

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Advance]:
        yield lambda amount: None

    def note(self, message: str) -> None:
        """Say something that stays on the screen."""

    def note_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.note(message)

    def method_starts(self) -> None:
        """The engine's preparations are over, and a timeout counts from here."""
