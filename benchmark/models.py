"""What a recipe implements. A recipe builds and trains a model, and says what methods may require of it."""

from ._core.data import chunks
from ._core.recipe import CAPABILITIES, Annotation, Cost, Findings, Recipe, Training
from ._core.records import Certificate

__all__ = ["CAPABILITIES", "Annotation", "Certificate", "Cost", "Findings", "Recipe", "Training", "chunks"]
