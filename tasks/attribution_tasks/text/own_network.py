"""Training the network that a user's task file names, on frozen word vectors."""

from pathlib import Path
from typing import Literal

from torch import nn

from .data import ModifiedTexts
from .models.classifier import OwnWordModel
from .training import WordRecipe


class OwnNetwork(WordRecipe):
    """A user's `factory(classes, width)`, whose network maps frozen word vectors and their mask to logits."""

    kind: Literal["own"] = "own"
    name: str
    code: str

    @property
    def description(self) -> str:
        return Path(self.name).name

    @property
    def provides(self) -> frozenset[str]:
        return frozenset()

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        return OwnWordModel(*self.embeddings(data), self.name, data.classes(labelling))
