"""The settings that the votes data of every modality share."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import Field

from attribution_benchmark.data import DataSpec, Edit, LocatedSource, ModifiedData, Progress

from .data import MarkPainter, VotesDataset
from .truth import MeasuredVotes

Mark = Annotated[tuple[Edit, ...], Field(min_length=2, max_length=2)]
"""The variants that vote +1 and -1."""


class VotesData(DataSpec):
    truth: ClassVar = MeasuredVotes()

    marks: tuple[Mark, ...] = Field(min_length=4, max_length=4)
    candidates: int = Field(ge=1)
    """For each rule, the held-out inputs on which the truth is measured."""

    @abstractmethod
    def painter(self, source: LocatedSource, progress: Progress) -> MarkPainter: ...

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        return VotesDataset(self.painter(source, progress), self.seed, self.candidates)

    def natural_accuracy(self, labelling: int) -> float:
        return 0.5

    def best_accuracy(self, labelling: int) -> float:
        return 1
