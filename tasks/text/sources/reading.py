"""From a user's file to lines of text, within stated limits."""

import gzip
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from attribution_benchmark import BenchmarkError

MAX_FILE_BYTES = 2 * 2**30
MAX_LINE_CHARACTERS = 1_000_000


def suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_lines(file: Path) -> list[str]:
    """Plain or gzipped; UTF-8, UTF-16 or Windows-1252; any line ending."""
    match = from_bytes(_read_bytes(file), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    # Nearly any bytes are valid Windows-1252, so it comes last, whatever the library makes of the language.
    best = min(match, key=lambda each: not {"utf_8", "utf_16"} & {*each.could_be_from_charset}, default=None)
    if best is None or "\0" in (text := str(best)):
        raise BenchmarkError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise BenchmarkError(f"{file}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")
    return lines


def _read_bytes(file: Path) -> bytes:
    too_large = BenchmarkError(f"{file} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Give a part of it.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise too_large
    with file.open("rb") as raw:
        if raw.peek(2)[:2] != b"\x1f\x8b":
            return raw.read()
        content = bytearray()
        try:
            with gzip.open(raw) as unpacked:
                while block := unpacked.read(2**24):
                    content += block
                    if len(content) > MAX_FILE_BYTES:
                        raise too_large
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BenchmarkError(f"{file} is a damaged gzip file: {error}") from error
        return bytes(content)
