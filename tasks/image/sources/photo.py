"""One entry of an image source."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from attribution_benchmark.data import Split


@dataclass(frozen=True)
class Photo:
    path: Path
    category: str
    split: Split | None = None
    """Where the source itself puts it."""
    crop: tuple[int, int, int, int] | None = None
    group: str | None = None
    read: Callable[[], bytes] | None = None
    """For an image that has no file of its own."""
