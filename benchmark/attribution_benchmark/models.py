"""What a recipe implements. A recipe builds and trains a model, and says what methods may require of it."""

from ._contracts.examples import chunks
from ._contracts.model import CAPABILITIES, Annotation, Cost, Findings, Recipe, Training
from ._contracts.truth import Certificate

__all__ = ["CAPABILITIES", "Annotation", "Certificate", "Cost", "Findings", "Recipe", "Training", "chunks"]
