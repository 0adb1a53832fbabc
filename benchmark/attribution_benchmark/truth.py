"""What a truth implements. It comes after the model, and says what maps are scored against."""

from ._contracts.planted import PlantedRegions
from ._contracts.truth import Evidence, TrialModel, Truth

__all__ = ["Evidence", "PlantedRegions", "TrialModel", "Truth"]
