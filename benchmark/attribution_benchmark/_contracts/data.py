"""The settings that decide how a source is modified."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import Field

from .._base.progress import Progress
from .._base.spec import Spec
from .examples import ModifiedData
from .labels import Labelling
from .planted import PlantedRegions
from .source import LocatedSource
from .truth import Truth


class DataSpec(Spec):
    """The settings that decide how a source is modified."""

    libraries: ClassVar[tuple[str, ...]] = ("numpy", "torch")
    """Distributions whose versions can change the built data. Results record them."""
    truth: ClassVar[Truth] = PlantedRegions()
    """The truth that these data are made for. A trial has it unless it names another."""
    seed: int

    @abstractmethod
    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        """Make the data. The same spec and source must always give the same inputs."""

    def natural_accuracy(self, labelling: int) -> float | None:
        """Give the best accuracy that a model can reach without the region. `PlantedRegions` needs this."""
        return None

    def best_accuracy(self, labelling: int) -> float | None:
        """Give the best accuracy that a model can reach with the region. `PlantedRegions` needs this."""
        return None


class LabelledData(DataSpec):
    """A spec with one labelling, or with several that are independent. Only `build` is left to implement."""

    labellings: tuple[Labelling, ...] = Field(min_length=1)

    def natural_accuracy(self, labelling: int) -> float:
        return self.labellings[labelling].natural_accuracy

    def best_accuracy(self, labelling: int) -> float:
        return self.labellings[labelling].best_accuracy
