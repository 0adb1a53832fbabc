"""What a recipe implements. A recipe builds and trains a model, and says what methods may require of it."""

from ._core.data import chunks
from ._core.recipe import CAPABILITIES, Cost, Recipe, Training
from ._core.records import Certificate

__all__ = ["CAPABILITIES", "Certificate", "Cost", "Recipe", "Training", "chunks"]
