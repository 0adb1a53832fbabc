"""Content digests, and the seeds derived from them."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """SHA-256 of JSON values; the order of a mapping's keys does not matter."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*parts: object) -> int:
    """Make an independent seed from any JSON values. It is small enough for every library's generator."""
    return int(digest(*parts)[:8], 16)
