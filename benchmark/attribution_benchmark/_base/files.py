"""Digests of content, safe names for files, and writing a file whole or not at all."""

import hashlib
import json
import os
import re
import uuid
from pathlib import Path


def digest(*parts: object) -> str:
    """Return the SHA-256 of JSON values; the order of a mapping's keys does not matter."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*parts: object) -> int:
    """Make an independent seed from any JSON values. It is small enough for every library's generator."""
    return int(digest(*parts)[:8], 16)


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
    """Return a file name that is safe anywhere, and differs for names that differ, even only in case."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    if name and plain == name:
        return name
    return f"{plain or 'x'}-{digest(name)[:6]}"


def files_under(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]
