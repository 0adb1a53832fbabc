"""What a source, modified data and a manipulation implement, and the helpers that they share."""

from ._base.files import derive_seed
from ._base.progress import Progress
from ._base.spec import Spec
from ._contracts.data import DataSpec, LabelledData
from ._contracts.dataset import DatasetBuilder, DatasetRow, DatasetSettings
from ._contracts.examples import Examples, ModifiedData, Split, generator_for
from ._contracts.illustration import Illustration
from ._contracts.labels import Assignment, Labelling
from ._contracts.manipulation import Edit, Manipulation, OwnFunctions, edit
from ._contracts.source import Download, LocatedSource, Source, Survey
from ._contracts.splits import SPLIT_NAMES, deal, natural_classes
from ._store.arrays import cached_array

__all__ = [
    "SPLIT_NAMES",
    "Assignment",
    "DataSpec",
    "DatasetBuilder",
    "DatasetRow",
    "DatasetSettings",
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
    "cached_array",
    "deal",
    "derive_seed",
    "edit",
    "generator_for",
    "natural_classes",
]
