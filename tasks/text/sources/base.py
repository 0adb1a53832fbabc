"""What text sources share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Source, Spec, Split

from ...reading.files import visible_files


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
    cased: bool | None = None
    """Whether the texts keep their capitals."""


class TextSource(Source):
    modality = "text"

    @abstractmethod
    def texts(self, path: Path, columns: Columns, encoding: str | None = None) -> Iterator[Text]: ...

    def files(self, path: Path) -> dict[str, Path]:
        return visible_files(path)

    def check(self, path: Path) -> None:
        if not sum(1 for _ in self.texts(path, Columns())):
            raise BenchmarkError(f"{path} holds no text.")
