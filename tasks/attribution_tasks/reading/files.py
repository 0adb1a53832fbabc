"""From a user's file, folder or archive to lines of text."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import LocatedSource, Survey

READER_VERSION = 2
"""Part of a survey's settings. Raise it when a file comes to mean other inputs, so that models are trained again."""
MAX_FILE_BYTES = 2 * 2**30
MAX_LINE_CHARACTERS = 1_000_000
UNREAD_SUFFIXES = (".xls", ".ods", ".arff", ".tsf", ".npz", ".mat", ".h5", ".pkl", ".feather")
_DETECTED_FROM_BYTES = 2**20
_LEAST_CONFIDENCE = 0.05
"""chardet gives 0.1 or more to a few lines of prose, and under 0.03 to the wrong guesses that one stray byte causes."""
_USUAL = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
"""The encodings that every release has read alike, so that models trained on them are still found."""


@dataclass(frozen=True)
class Reading:
    """The user's options for reading some files, and what was left out or filled in as they were read."""

    encoding: str | None = None
    header: bool | None = None
    axes: str | None = None
    counts: Counter[str] = field(default_factory=Counter, compare=False)
    """The counts, by what is counted, such as "Rows left out above the header"."""

    @classmethod
    def of(cls, source: LocatedSource) -> Self:
        settings: dict[str, Any] = source.survey.settings
        return cls(settings.get("encoding"), settings.get("header"), settings.get("axes"))

    def notes(self) -> list[str]:
        return [f"{what}: {count:,}." for what, count in self.counts.items() if count]


@dataclass(frozen=True)
class InputFile:
    """A file, or one `member` of a zip file. Either may be gzipped."""

    path: Path
    member: str | None = None
    reading: Reading = field(default_factory=Reading)

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                size = self.path.stat().st_size
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    size = archive.getinfo(self.member).file_size
                    stream = stack.enter_context(archive.open(self.member))
                self.require_within_limit(size)
                if stream.peek(2)[:2] == b"\x1f\x8b":  # type: ignore[attr-defined]
                    stream = stack.enter_context(gzip.open(stream))  # type: ignore[arg-type]
                yield stream
        except (EOFError, NotImplementedError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise BenchmarkError(f"{self} is a damaged {'zip' if self.member else 'gzip'} file: {error}") from error

    def require_within_limit(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise BenchmarkError(f"{self} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Give a part of it.")

    def codec(self) -> str:
        import chardet

        if self.reading.encoding:
            codec = codecs.lookup(self.reading.encoding).name
        else:
            with self.open() as stream:
                head = stream.read(_DETECTED_FROM_BYTES)
            guess = chardet.detect(head, max_bytes=_DETECTED_FROM_BYTES, encoding_era=chardet.EncodingEra.MODERN_WEB)
            if not guess["encoding"] or guess["confidence"] < _LEAST_CONFIDENCE:
                raise BenchmarkError(
                    f"{self} is not text, or its encoding is unclear. Give --encoding, such as cp1252."
                )
            codec = codecs.lookup(guess["encoding"]).name
        return "utf-8" if codec == "ascii" else codec

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        codec = self.codec()
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec)
            except UnicodeError as error:
                raise BenchmarkError(f"{self} is not all in {codec}: {error}. Give its --encoding.") from error

    def lines(self) -> Iterator[str]:
        """Yield the lines without their endings, whichever those are."""
        total = 0
        with self.open_text() as text:
            read_line = partial(text.readline, MAX_LINE_CHARACTERS + 2)  # an overlong line is never read whole
            for number, raw_line in enumerate(iter(read_line, ""), 1):
                total += len(raw_line)
                self.require_within_limit(total)
                line = raw_line.removesuffix("\n")
                if len(line) > MAX_LINE_CHARACTERS:
                    raise BenchmarkError(
                        f"{self}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters."
                    )
                if "\0" in line:
                    raise BenchmarkError(f"{self}, line {number}: a NUL character. Remove it, or give --encoding.")
                yield line.removeprefix("\ufeff")


def visible_files(path: Path, *, readmes: bool = False) -> dict[str, Path]:
    """Return one file, or those of a folder that are not hidden, by name.

    A published data set's notes and licence are not its data.
    """
    if path.is_file():
        return {path.name: path}
    files = {}
    for file in sorted(path.rglob("*")):
        name = file.relative_to(path).as_posix()
        if file.is_file() and _is_data(name, readmes):
            files[name] = file
    if not files:
        raise BenchmarkError(f"{path} holds no files.")
    return files


def own_files(path: Path) -> dict[str, Path]:
    """Return a user's files, of any name. One past the limit is refused before time is spent on its digest."""
    files = visible_files(path, readmes=True)
    for file in files.values():
        InputFile(file).require_within_limit(file.stat().st_size)
    return files


def input_files(path: Path, reading: Reading, *, readmes: bool = True) -> list[InputFile]:
    """Return the files of `visible_files`, with each zip file replaced by its members."""
    files = []
    visible = visible_files(path, readmes=readmes)
    if path.is_dir():
        reading.counts["Hidden files left out"] = sum(file.is_file() for file in path.rglob("*")) - len(visible)
    for file in visible.values():
        members = _members(file, readmes) if file.suffix.lower() == ".zip" else [None]
        files += [InputFile(file, member, reading) for member in members]
    return files


def survey_encodings(files: Iterable[InputFile], **settings: Any) -> Survey:
    """Say how the files are decoded. `settings` are whatever else decides their reading; None is left out."""
    texts = [file for file in files if file.suffix not in (".parquet", ".xlsx", ".npy", *UNREAD_SUFFIXES)]
    used = list(dict.fromkeys(file.codec() for file in texts))
    notes = []
    if used and texts[0].reading.encoding:
        settings["encoding"] = used[0]
    else:
        unusual = [codec for codec in used if codec not in _USUAL]
        settings["detected"] = " ".join(unusual) or None
        guessed = [codec for codec in used if not codec.startswith("utf")]
        notes = [f"Some text seems to be in {codec}. If it looks wrong, give --encoding." for codec in guessed]
    return Survey(
        settings={name: value for name, value in settings.items() if value is not None},
        remarks=(f"read as {' and '.join(used)}",) if used else (),
        notes=tuple(notes),
    )


def _members(file: Path, readmes: bool) -> list[str | None]:
    try:
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            members = [entry for entry in entries if _is_data(entry.filename, readmes)]
    except (NotImplementedError, ValueError, zipfile.BadZipFile) as error:
        raise BenchmarkError(f"{file} is a damaged zip file: {error}") from error
    if not members or any(member.flag_bits & 1 for member in members):  # bit 0 marks encryption
        raise BenchmarkError(f"{file} is empty, or needs a password.")
    InputFile(file).require_within_limit(sum(member.file_size for member in members))
    return [*sorted(member.filename for member in members)]


def _is_data(name: str, readmes: bool) -> bool:
    hidden = "/." in f"/{name}" or "__MACOSX/" in name
    if hidden:
        return False
    is_readme_or_licence = PurePosixPath(name).name.lower().startswith(("readme", "licen"))
    return readmes or not is_readme_or_licence
