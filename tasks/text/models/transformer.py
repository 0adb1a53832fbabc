"""`transformers` models behind the text models' interface: what they share, and the encoder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.tasks.hub import load_model, quiet_transformers

from ...blocks import blocks_of
from ..data.words import spaced
from .classifier import Encoded, TextClassifier


@contextmanager
def loading(folder: Path, what: str) -> Iterator[Any]:
    """Give the library, and turn its refusal of a folder into ours."""
    try:
        yield quiet_transformers()
    except (OSError, ValueError) as error:
        raise BenchmarkError(f"{folder} does not hold a `transformers` {what}: {error}") from error


@cache
def is_cased(folder: Path) -> bool:
    with loading(folder, "tokenizer") as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer("The Beer")["input_ids"] != tokenizer("the beer")["input_ids"]


def is_decoder(folder: Path) -> bool:
    """BERT and its kin can be built as causal models too, but were not trained so."""
    with loading(folder, "model") as transformers:
        config = transformers.AutoConfig.from_pretrained(folder)
    causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    return causal and type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING and not config.is_encoder_decoder


class Transformer(TextClassifier):
    def __init__(self, network: nn.Module, tokenizer: Any) -> None:
        super().__init__()
        self.classifier: Any = network
        self.tokenizer = tokenizer
        self._limit = min(tokenizer.model_max_length, getattr(self.classifier.config, "max_position_embeddings", 512))

    def run(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> tuple[Tensor, Any]:
        """The logits, and the library's whole output."""
        raise NotImplementedError

    @property
    def native(self) -> nn.Module:
        return self.classifier

    @property
    def blocks(self) -> list[nn.Module] | None:
        return blocks_of(self.classifier, getattr(self.classifier.config, "num_hidden_layers", 0))

    def freeze_before(self, last: int) -> None:
        """Freeze the embeddings, and the blocks that come before the `last` ones."""
        if not self.blocks:
            raise BenchmarkError(f"No blocks were found in {type(self.classifier).__name__}, so none can be frozen.")
        embeddings = [each for each in self.classifier.modules() if isinstance(each, nn.Embedding)]
        for module in (*embeddings, *self.blocks[:-last]):
            module.requires_grad_(False)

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

    def ids_of(self, text: str) -> Sequence[int]:
        return self.tokenizer(text, truncation=True, max_length=self._limit)["input_ids"]

    def embed(self, ids: Tensor) -> Tensor:
        return self.classifier.get_input_embeddings()(ids)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.run(inputs, mask)[0]

    def with_attentions(self, inputs: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        logits, output = self.run(inputs, None, output_attentions=True)
        return logits, output.attentions

    def attentions(self, inputs: Tensor) -> Tensor:
        return torch.stack(list(self.with_attentions(inputs)[1]), dim=1)

    @torch.no_grad()
    def try_out(self, name: str) -> None:
        """Refuse a model that would be trained on one thing, and explained on another."""
        short, long = (self.encode(["the", "beer"] * count).ids for count in (1, 3))
        alone = self.eval().padded([short])[0]
        try:
            # The library hooks itself on first use. Here, that is not taken for a method's doing.
            logits = self.with_attentions(alone)[0]
            padded = self(*self.padded([short, long]))[:1]
        except (AttributeError, TypeError, ValueError) as error:
            raise BenchmarkError(f"{name} cannot be run on a batch of embeddings: {error}") from error
        if not torch.allclose(logits, padded, rtol=1e-3, atol=1e-3):
            raise BenchmarkError(f"{name} gives a text other logits when padding follows it, so it cannot be trained.")


class Encoder(Transformer):
    def __init__(self, folder: Path, classes: int, *, pretrained: bool) -> None:
        with loading(folder, "text encoder") as transformers:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            auto = transformers.AutoModelForSequenceClassification
            super().__init__(load_model(auto, folder, pretrained=pretrained, num_labels=classes), tokenizer)
        self.absent_id = tokenizer.mask_token_id or tokenizer.pad_token_id or 0
        self.try_out(type(self.classifier).__name__)

    def run(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> tuple[Tensor, Any]:
        output = self.classifier(inputs_embeds=inputs, attention_mask=None if mask is None else mask.long(), **options)
        return output.logits, output
