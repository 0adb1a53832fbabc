"""Digests of content, safe names for files, and writing a file whole or not at all."""

import hashlib
import json
import os
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTORS = Path("/proc/self/fd")
_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")
_ABANDONED_AFTER_SECONDS = 60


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
    with atomic_file(path) as file:
        file.write(content)


@contextmanager
def atomic_file(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file to write, which takes the place of `path` only if the block ends without an error.

    Unless it is `durable`, a power failure may leave it damaged.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_beside(path)
    try:
        unnamed = _open_unnamed(path.parent)
        with unnamed or partial.open("wb") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
            if unnamed:
                # With a src_dir_fd, Python calls linkat, which follows the link in /proc.
                os.link(_DESCRIPTORS / str(file.fileno()), partial, src_dir_fd=file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_together(contents: Mapping[Path, bytes | None]) -> None:
    """Write all of these files or none of them. A content of None deletes the file.

    Everything is on the disk before the first file is put in its place, and that is done in the order given.
    """
    earlier = {path: path.read_bytes() if path.exists() else None for path in contents}
    staged = {}
    begun = []
    try:
        for path, content in contents.items():
            if content is not None:
                staged[path] = _partial_beside(path)
                write_atomically(staged[path], content)
        for path in contents:
            begun.append(path)
            if path in staged:
                staged[path].replace(path)
            else:
                path.unlink(missing_ok=True)
    except BaseException:
        for path in begun:
            content = earlier[path]
            if content is None:
                path.unlink(missing_ok=True)
            else:
                write_atomically(path, content)
        raise
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)


def remove_abandoned_files(folder: Path) -> None:
    """Delete the partial files that a killed command left under a folder. A recent one may still be in use."""
    for file in folder.rglob(".*.partial"):
        with suppress(FileNotFoundError):
            if _PARTIAL.fullmatch(file.name) and time.time() - file.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                file.unlink()


def _partial_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.partial")


def _open_unnamed(folder: Path) -> BinaryIO | None:
    """Open a file that has no name yet, so that even `kill -9` leaves nothing. Only Linux has these."""
    if not hasattr(os, "O_TMPFILE") or not _DESCRIPTORS.is_dir():
        return None
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    except OSError:  # as on NFS
        return None


def slug(name: str) -> str:
    """Return a file name that is safe anywhere, and differs for names that differ, even only in case."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    if name and plain == name:
        return name
    return f"{plain or 'x'}-{digest(name)[:6]}"


def files_under(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]
