"""A `transformers` classifier behind the text models' interface."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.tasks.hub import quiet_transformers

from ..data.words import spaced
from .classifier import Encoded, TextClassifier


@cache
def is_cased(folder: Path) -> bool:
    try:
        tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise BenchmarkError(f"{folder} does not hold a `transformers` tokenizer: {error}") from error
    return tokenizer("The Beer")["input_ids"] != tokenizer("the beer")["input_ids"]


class Transformer(TextClassifier):
    def __init__(self, folder: Path, classes: int, *, pretrained: bool = True) -> None:
        super().__init__()
        transformers = quiet_transformers()
        auto = transformers.AutoModelForSequenceClassification
        # The default attention returns no weights.
        options = {"attn_implementation": "eager", "dtype": torch.float32}
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            config = transformers.AutoConfig.from_pretrained(folder, num_labels=classes)
            self.classifier = (
                auto.from_pretrained(
                    folder, config=config, use_safetensors=True, ignore_mismatched_sizes=True, **options
                )
                if pretrained
                else auto.from_config(config, **options)
            )
        except (OSError, ValueError) as error:
            raise BenchmarkError(f"{folder} does not hold a `transformers` text encoder: {error}") from error
        self._limit = min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512))
        self.absent_id = self.tokenizer.mask_token_id or self.tokenizer.pad_token_id or 0
        # The library hooks itself on first use. Here, that is not taken for a method's doing.
        self.eval().attentions(self.padded([self.encode(["a"]).ids])[0])

    @property
    def native(self) -> nn.Module:
        return self.classifier

    def encode(self, words: Sequence[str]) -> Encoded:
        """Pieces are matched to words by their offsets, since the tokenizer has its own idea of a word."""
        pieces = spaced(words)
        owners = [*(at for at, piece in enumerate(pieces) for _ in piece), len(words) - 1]
        encoding = self.tokenizer("".join(pieces), truncation=True, max_length=self._limit, return_offsets_mapping=True)
        word_ids = [
            None if sequence is None else owners[max(end - 1, start)]
            for (start, end), sequence in zip(encoding["offset_mapping"], encoding.sequence_ids(), strict=True)
        ]
        return Encoded(encoding["input_ids"], encoding.tokens(), word_ids)

    def embed(self, ids: Tensor) -> Tensor:
        return self.classifier.get_input_embeddings()(ids)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.classifier(inputs_embeds=inputs, attention_mask=None if mask is None else mask.long()).logits

    def attentions(self, inputs: Tensor) -> Tensor:
        return torch.stack(self.classifier(inputs_embeds=inputs, output_attentions=True).attentions, dim=1)
