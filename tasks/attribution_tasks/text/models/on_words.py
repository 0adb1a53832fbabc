"""A user's network that takes lists of words, behind the interface in which methods explain tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from attribution_benchmark import BenchmarkError
from attribution_benchmark.models import NotApplicable

from ...shared.networks import Adapted, logits_of
from ..words import words_of
from .classifier import Encoded, TextClassifier

EMBEDDING_LAYERS = (nn.Embedding, nn.EmbeddingBag)
REMOVED_WORD = "[UNK]"
NO_VECTORS = (
    "no embedding layer of this model has one vector for each word and alone decides the output. The usual causes are "
    "sub-words, truncation, and unknown words that share the padding's id"
)


class NotOneVectorAWord(BenchmarkError):
    """An embedding layer does not look up each word of a text once."""


class _LookedUp(Exception):
    """Ends a forward pass as soon as it reaches the embedding layer. It carries the ids."""


def _stop_at_lookup(layer: nn.Module, arguments: Sequence[Tensor], keywords: Mapping[str, Any]) -> None:
    raise _LookedUp(arguments[0] if arguments else keywords["input"])


class OnVectors(nn.Module):
    """Runs the network on given word vectors (B, T, D).

    The network gets texts of the right length that repeat one word, the *filler*. Wherever its embedding layer looks
    that word up, the next of the given vectors takes its place. Padding and special tokens stay as they are.
    """

    def __init__(self, network: nn.Module, layer: str, filler: str, *, time_first: bool) -> None:
        super().__init__()
        self.network, self._layer_name, self._filler, self._time_first = network, layer, filler, time_first
        # Lengthening a text adds fillers, and nothing else that is looked up.
        shorter, longer = (self._looked_up([filler] * length).tolist() for length in (7, 8))
        added = [token for token in set(longer) if longer.count(token) == shorter.count(token) + 1]
        if len(added) != 1:
            raise NotOneVectorAWord
        self._filler_id = added[0]

    @property
    def layer(self) -> Any:
        return self.network.get_submodule(self._layer_name)

    def ids_of(self, words: Sequence[str]) -> list[int]:
        ids = self._looked_up(words)
        is_word = self._looked_up([self._filler] * len(words)) == self._filler_id
        if ids.shape != is_word.shape or is_word.sum() != len(words):
            raise NotOneVectorAWord(f"The model does not look up one vector for each of these {len(words)} words.")
        return ids[is_word].tolist()

    def forward(self, inputs: Tensor) -> Any:
        count, length, _ = inputs.shape
        vectors = (inputs.transpose(0, 1) if self._time_first else inputs).flatten(0, 1)
        substitution = _Substitution(self._filler_id, vectors)
        with self.layer.register_forward_hook(substitution, with_kwargs=True):
            output = self.network([[self._filler] * length for _ in range(count)])
        if substitution.used == 0 or substitution.used % len(vectors):
            raise NotOneVectorAWord(f"The model does not look up one vector for each of {length} words.")
        return output

    def _looked_up(self, words: Sequence[str]) -> Tensor:
        try:
            with self.layer.register_forward_pre_hook(_stop_at_lookup, with_kwargs=True):
                self.network([list(words)])
        except _LookedUp as stop:
            return stop.args[0].flatten()
        raise NotOneVectorAWord


@dataclass
class _Substitution:
    """A forward hook. A network may call its embedding layer once, once for each text, or twice on each."""

    filler_id: int
    vectors: Tensor
    used: int = 0

    def __call__(self, layer: Any, arguments: Sequence[Tensor], keywords: Mapping[str, Any], output: Tensor) -> Tensor:
        given: dict[str, Any] = dict(zip(("input", "offsets", "per_sample_weights"), arguments, strict=False))
        given.update(keywords)
        ids = given.pop("input")
        (places,) = (ids.flatten() == self.filler_id).nonzero(as_tuple=True)
        turns = torch.arange(self.used, self.used + len(places), device=ids.device) % len(self.vectors)
        self.used += len(places)

        # A table with a row for each position of this call, in place of one for each word.
        table = layer.weight.detach()[ids.flatten()].index_copy(0, places, self.vectors[turns])
        if isinstance(layer, nn.Embedding):
            return table.view_as(output)
        rows = torch.arange(ids.numel(), device=ids.device, dtype=ids.dtype).view_as(ids)
        padding_row = None
        if layer.padding_idx is not None:
            padding_row = len(table)
            table = torch.cat([table, table.new_zeros(1, table.shape[1])])
            rows = rows.masked_fill(ids == layer.padding_idx, padding_row)
        options = {"mode": layer.mode, "include_last_offset": layer.include_last_offset, "padding_idx": padding_row}
        return embedding_bag(rows, table, **given, **options)


class _OnWords(TextClassifier):
    absent_id = None
    cased = False

    def ids_for(self, words: Sequence[str]) -> list[int]:
        raise NotImplementedError

    def encode(self, words: Sequence[str]) -> Encoded:
        return Encoded(self.ids_for(words), words, range(len(words)))

    def ids_of(self, text: str) -> Sequence[int]:
        return self.ids_for(words_of(text, len(text), cased=self.cased) or [REMOVED_WORD])


class WithEmbeddings(_OnWords):
    """Methods get the vectors of the network's own embedding layer."""

    def __init__(self, adapted: Adapted) -> None:
        """`adapted` wraps an `OnVectors`."""
        super().__init__()
        self.adapted: Any = adapted

    @property
    def native(self) -> nn.Module:
        return self.adapted.network.network

    def ids_for(self, words: Sequence[str]) -> list[int]:
        return self.adapted.network.ids_of(words)

    def embed(self, ids: Tensor) -> Tensor:
        return self.adapted.network.layer.weight[ids]

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.adapted(inputs)


class _Codes:
    """Numbers each word as it is first seen. 0 stands for a removed word."""

    def __init__(self) -> None:
        self.words = [REMOVED_WORD]
        self._codes = {REMOVED_WORD: 0}

    def __deepcopy__(self, memo: Any) -> Self:
        """A method's copy of the model must read the codes that the original writes."""
        return self

    def of(self, word: str) -> int:
        if word not in self._codes:
            self._codes[word] = len(self.words)
            self.words.append(word)
        return self._codes[word]


class WithoutEmbeddings(_OnWords):
    """Methods get a number for each word (B, T, 1), which they can only keep or remove."""

    def __init__(self, network: nn.Module, classes: int) -> None:
        super().__init__()
        self.network, self._classes, self._codes = network, classes, _Codes()

    @property
    def native(self) -> nn.Module:
        return self.network

    def ids_for(self, words: Sequence[str]) -> list[int]:
        return [self._codes.of(word) for word in words]

    def embed(self, ids: Tensor) -> Tensor:
        return ids[..., None].float()

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        codes, words = inputs[..., 0], self._codes.words
        needs_gradients = inputs.requires_grad and torch.is_grad_enabled()
        are_words = ((codes == codes.round()) & (codes >= 0) & (codes < len(words))).all()
        if needs_gradients or not are_words:
            raise NotApplicable(f"it needs word vectors, and {NO_VECTORS}")
        texts = [[words[code] for code in text] for text in codes.long().tolist()]
        return logits_of(partial(self.network, texts), self._classes, None)
