"""The spec of causal data, and the source that stands for its generators."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from attribution_benchmark._core.data import DataSpec, ModifiedData
from attribution_benchmark._core.progress import Progress
from attribution_benchmark._core.source import LocatedSource, Source


class Synthetic(Source):
    """Circles, Impossible Circles and Windmill, generated from their equations."""

    built_in = True

    def bundled_path(self) -> Path:
        return Path(__file__).parent

    def files(self, path: Path) -> dict[str, Path]:
        return {}

    def describe(self, path: Path) -> str:
        return "synthetic causal data"


class CausalData(DataSpec):
    """The label is A. Held-out inputs are interventional, and do not depend on `beta`."""

    kind: Literal["causal"] = "causal"
    revision: Literal[1] = 1
    generator: Literal["circles", "impossible_circles", "windmill"]
    parameters: dict[str, float] = Field(default_factory=dict)
    beta: float = Field(ge=0, le=1)
    train_size: int = 4000
    noise: int = 0
    """Independent features to append. With any, the inputs are disguised for an attribution task."""
    decoy: Literal["noise", "b"] = "noise"

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        from .table import CausalTable

        return CausalTable(self)

    def natural_accuracy(self, label: int) -> float:
        return 0.5

    def best_accuracy(self, label: int) -> float:
        return 1


SYNTHETIC = Synthetic()
