"""Naming files, and writing them so that a reader sees all of one or none of it."""

import os
import re
import uuid
from pathlib import Path

from .digests import digest


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def slug(name: str) -> str:
    """A file name that is safe anywhere, and differs for names that differ, even only in case."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return name if plain == name and name else f"{plain or 'x'}-{digest(name)[:6]}"
