"""What a source, modified data and a manipulation implement, and the helpers that they share."""

from ._core.data import DataSpec, Examples, ModifiedData, Split
from ._core.digests import derive_seed
from ._core.edit import Edit, edit
from ._core.illustration import Illustration
from ._core.progress import Progress
from ._core.source import Download, LocatedSource, Source, Survey
from ._core.spec import Spec
from ._data.labels import Assignment, LabelledData, Labelling
from ._data.manipulation import Manipulation, OwnFunctions
from ._data.randomness import generator_for
from ._data.splits import SPLIT_NAMES, deal, natural_classes

__all__ = [
    "SPLIT_NAMES",
    "Assignment",
    "DataSpec",
    "Download",
    "Edit",
    "Examples",
    "Illustration",
    "LabelledData",
    "Labelling",
    "LocatedSource",
    "Manipulation",
    "ModifiedData",
    "OwnFunctions",
    "Progress",
    "Source",
    "Spec",
    "Split",
    "Survey",
    "deal",
    "derive_seed",
    "edit",
    "generator_for",
    "natural_classes",
]
