"""What text sources share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Source, Spec, Split


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    category: str = ""
    split: Split | None = None
    group: str | None = None


class Columns(Spec):
    """Which columns of a table to read. The text's is guessed where it is obvious."""

    text: str | None = None
    label: str | None = None
    group: str | None = None


class TextSource(Source):
    modality = "text"

    @abstractmethod
    def texts(self, path: Path, columns: Columns) -> Iterator[Text]: ...

    def files(self, path: Path) -> dict[str, Path]:
        return visible_files(path)

    def check(self, path: Path) -> None:
        if not sum(1 for _ in self.texts(path, Columns())):
            raise BenchmarkError(f"{path} holds no text.")


def visible_files(path: Path) -> dict[str, Path]:
    """One file, or those of a folder that are neither hidden nor notes about the others."""
    if path.is_file():
        return {path.name: path}
    found: Mapping[str, Path] = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*"))}
    files = {
        name: file
        for name, file in found.items()
        if file.is_file() and "/." not in f"/{name}" and not file.name.lower().startswith(("readme", "licen"))
    }
    if not files:
        raise BenchmarkError(f"{path} holds no files.")
    return files
