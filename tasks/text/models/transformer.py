"""A `transformers` classifier behind the text models' interface."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.tasks.hub import quiet_transformers

from .classifier import Encoded, TextClassifier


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
        owners = [at for at, word in enumerate(words) for _ in f"{word} "]
        encoding = self.tokenizer(" ".join(words), truncation=True, max_length=self._limit, return_offsets_mapping=True)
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
