"""From a user's file, folder or archive to lines of text."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import LocatedSource, Survey

MAX_FILE_BYTES = 2 * 2**30
MAX_LINE_CHARACTERS = 1_000_000
_DETECTED_FROM_BYTES = 2**20
_USUAL = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
"""Those that every release has read alike, so that models trained on them are still found."""


@dataclass(frozen=True)
class InputFile:
    """A file, or one `member` of a zip file. Either may be gzipped."""

    path: Path
    member: str | None = None
    encoding: str | None = None
    """The user's choice. Without one it is detected."""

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
                    size, stream = (
                        archive.getinfo(self.member).file_size,
                        stack.enter_context(archive.open(self.member)),
                    )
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

        with self.open() as stream:
            head = stream.read(_DETECTED_FROM_BYTES)
        if not (name := self.encoding or chardet.detect(head, max_bytes=_DETECTED_FROM_BYTES)["encoding"]):
            raise BenchmarkError(f"{self} is not text in any known encoding. If it is text, give --encoding.")
        found = codecs.lookup(name).name
        return "utf-8" if found == "ascii" else found

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        codec = self.codec()
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec)
            except UnicodeError as error:
                raise BenchmarkError(f"{self} is not all in {codec}: {error}. Give its --encoding.") from error

    def lines(self) -> Iterator[str]:
        """Without their endings, whichever those are."""
        total = 0
        with self.open_text() as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS + 2), ""), 1):
                self.require_within_limit(total := total + len(line))
                if len(line := line.removesuffix("\n")) > MAX_LINE_CHARACTERS:
                    raise BenchmarkError(
                        f"{self}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters."
                    )
                if "\0" in line:
                    raise BenchmarkError(f"{self} is not text in {text.encoding}. If it is text, give --encoding.")  # type: ignore[attr-defined]
                yield line.removeprefix("\ufeff")


def visible_files(path: Path) -> dict[str, Path]:
    """One file, or those of a folder that are neither hidden nor notes about the others."""
    if path.is_file():
        return {path.name: path}
    found = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*"))}
    if not (files := {name: file for name, file in found.items() if file.is_file() and _is_data(name)}):
        raise BenchmarkError(f"{path} holds no files.")
    return files


def input_files(path: Path, encoding: str | None = None) -> list[InputFile]:
    """Those of `visible_files`, with each zip file opened."""
    files = []
    for file in visible_files(path).values():
        members = _members(file) if file.suffix.lower() == ".zip" else [None]
        files += [InputFile(file, member, encoding) for member in members]
    return files


def chosen_encoding(source: LocatedSource) -> str | None:
    chosen = source.survey.settings.get("encoding")
    return chosen if isinstance(chosen, str) else None


def survey_encodings(files: Iterable[InputFile]) -> Survey:
    texts = [file for file in files if file.suffix not in (".parquet", ".xlsx", ".npy", ".xls", ".ods")]
    if not (used := list(dict.fromkeys(file.codec() for file in texts))):
        return Survey()
    remarks = (f"read as {' and '.join(used)}",)
    if texts[0].encoding:
        return Survey(settings={"encoding": used[0]}, remarks=remarks)
    unusual = [each for each in used if each not in _USUAL]
    guessed = [each for each in used if not each.startswith("utf")]
    notes = (
        (f"{texts[0].path.name} seems to be in {guessed[0]}. If its text looks wrong, give --encoding.",)
        if guessed
        else ()
    )
    return Survey(settings={"detected": " ".join(unusual)} if unusual else {}, remarks=remarks, notes=notes)


def _members(file: Path) -> list[str | None]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if not each.is_dir() and _is_data(each.filename)]
    except (NotImplementedError, ValueError, zipfile.BadZipFile) as error:
        raise BenchmarkError(f"{file} is a damaged zip file: {error}") from error
    if not members or any(each.flag_bits & 1 for each in members):
        raise BenchmarkError(f"{file} is empty, or needs a password.")
    InputFile(file).require_within_limit(sum(each.file_size for each in members))
    return [*sorted(each.filename for each in members)]


def _is_data(name: str) -> bool:
    hidden = "/." in f"/{name}" or "__MACOSX/" in name
    return not hidden and not PurePosixPath(name).name.lower().startswith(("readme", "licen"))
