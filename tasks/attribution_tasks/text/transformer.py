"""The transformers that are trained here: a fine-tuned encoder or decoder, and a small Llama."""

from typing import Literal

from pydantic import Field
from torch import nn

from attribution_benchmark.models import Cost

from .data import ModifiedTexts, TextData
from .models.transformer import new_encoder, pretrained_decoder, small_llama
from .training import TokenRecipe


class FineTuned(TokenRecipe):
    kind: Literal["transformer"] = "transformer"
    rate: float = 1e-4
    pretrained: bool = True
    decoder: bool | None = None
    trained_blocks: int | None = Field(default=None, ge=1)
    """If set, training leaves the embeddings as they are, and all but the last so many blocks."""

    @property
    def description(self) -> str:
        architecture = "decoder" if self.decoder else "transformer"
        return f"fine-tuned {architecture}" if self.pretrained else architecture

    @property
    def provides(self) -> frozenset[str]:
        return super().provides | ({"next-token"} if self.decoder else set())

    def cost(self, data: TextData) -> Cost:
        """Estimate the cost, as for the default encoder."""
        return Cost(5e-5 * data.max_words, 2 * data.train_size, 18)

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        make = pretrained_decoder if self.decoder else new_encoder
        model = make(data.source.companion("encoder").path, data.classes(labelling), pretrained=self.pretrained)
        if self.trained_blocks:
            model.freeze_before(self.trained_blocks)
        return model


class SmallLlama(TokenRecipe):
    kind: Literal["small-llama"] = "small-llama"
    rate: float = 3e-3
    words: int = 1000
    width: int = 48
    layers: int = 2

    @property
    def description(self) -> str:
        return "small Llama"

    @property
    def provides(self) -> frozenset[str]:
        return super().provides | {"next-token"}

    def cost(self, data: TextData) -> Cost:
        return Cost(1e-5 * data.max_words, 2 * data.train_size, 0.6)

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        return small_llama(data.common_words(self.words), data.classes(labelling), self.width, self.layers)
