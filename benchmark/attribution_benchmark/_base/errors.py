"""Errors whose messages are written for the user."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self


class BenchmarkError(Exception):
    """Bad usage or input. The message names the cause and, where there is one, the fix."""

    @classmethod
    def unknown(cls, kind: str, name: str, valid: Iterable[str]) -> Self:
        """Make the error for a name that is not among the `valid` ones. It suggests the nearest."""
        choices = sorted(valid)
        nearest = get_close_matches(name.lower(), choices, n=3, cutoff=0.55)
        hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
        return cls(f"Unknown {kind} {name!r}.{hint} Valid: {', '.join(choices) or 'none'}.")


class MethodError(Exception):
    """A method broke the plugin contract. It fails alone, and the run goes on."""


class NotApplicable(MethodError):
    """Raise it where a method cannot work on a model. The method is skipped, and the message is the reason."""


class MethodFailed(BenchmarkError):
    """A method's failure, where it ends the work instead of being a row of a table."""
