"""What `benchmark check` finds on one probe. It crosses from a plugin's process, so it imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class CheckResult:
    faults: Sequence[str]
    warnings: Sequence[str] = ()
    seconds: float | None = None
    """For each sample."""
