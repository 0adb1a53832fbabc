"""The spec of modified images."""

from typing import ClassVar, Literal

from pydantic import Field

from attribution_benchmark._core.data import ModifiedData
from attribution_benchmark._core.progress import Progress
from attribution_benchmark._core.source import LocatedSource
from attribution_benchmark._data.labels import LabelledData


class ImageData(LabelledData):
    libraries: ClassVar = ("numpy", "pillow", "torch")

    kind: Literal["images"] = "images"
    revision: Literal[1] = 1
    """Raise it, and the tasks' versions, when the same spec comes to build other pixels."""
    side: int = Field(ge=16, le=1024)
    box: float | None = Field(default=None, gt=0, le=1 / 3)
    """If set, each labelling edits only its own square of this side, placed at random for each input."""
    grouping: str | None = None
    """The source's name for the natural classes."""
    classes: tuple[tuple[str, ...], ...] | None = None
    """Or else, for each natural class, its categories."""
    group: str | None = None
    """A pattern that finds a file's group, such as a patient, in its path. Splits keep groups whole."""
    train_size: int | None = None
    margin: int = Field(default=0, ge=0)
    """Spare pixels on each edge, for the random crops that training takes before the edit."""

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        from .modified import ModifiedImages
        from .pool import Wanted, load_pool

        decoded, count = self.side + 2 * self.margin, self.labellings[0].classes
        wanted = Wanted(decoded, count, self.grouping, self.classes, self.group, self.train_size)
        return ModifiedImages(self, source, load_pool(source, wanted, progress))
