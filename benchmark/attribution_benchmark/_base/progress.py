"""How long work reports on itself. The default says nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


class Progress:
    """Where long work reports on itself. This base class says nothing."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Advance]:
        """Show a bar while the `with` block runs. It gives a function that takes the amount just done."""
        yield lambda amount: None

    def note(self, message: str) -> None:
        """Say something that stays on the screen."""

    def note_once(self, message: str) -> None:
        """Say it unless this run has said it already."""
        if message not in self._said:
            self._said.add(message)
            self.note(message)

    def _method_starts(self) -> None:
        """Signal that the engine's preparations are over. A timeout counts from here."""
