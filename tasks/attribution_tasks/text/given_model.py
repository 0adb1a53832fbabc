"""Finding how methods can explain a model that the user trained on a dataset's lists of words."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, groupby, product
from typing import Any, Literal

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.models import copy_model
from attribution_benchmark.protocol import OwnCode

from ..shared.networks import Adapted, adaptation_for, call_plainly, classes_of, logits_of, without_half_precision
from ..shared.wrapped import WrappedModel
from ..stock.fingerprint import fingerprint_with
from .data import ModifiedTexts
from .interface import TextModel
from .models.on_words import (
    EMBEDDING_LAYERS,
    NO_VECTORS,
    REMOVED_WORD,
    NotOneVectorAWord,
    OnVectors,
    WithEmbeddings,
    WithoutEmbeddings,
)

Batch = list[list[str]]
_MOST_IN_A_BATCH = 50


class GivenWordModel(TextModel, WrappedModel):
    kind: Literal["given-word-model"] = "given-word-model"
    note: str

    @property
    def remarks(self) -> tuple[str, ...]:
        return (self.note,)


@torch.no_grad()
def given_word_model(model: nn.Module, data: ModifiedTexts, labelling: int) -> GivenWordModel:
    """Explain the model at an embedding layer if that reproduces its own output on every test text."""
    title = type(model).__name__
    network = without_half_precision(copy_model(model).eval().requires_grad_())
    texts = data.examples("test", range(data.size("test")), labelling).content
    batches = _of_equal_length(texts)
    run = partial(OwnCode(f"{title}, on a batch of lists of words,").call, network)
    classes = classes_of(title, run(batches[0]))
    outputs = [logits_of(partial(run, batch), classes, None) for batch in batches]

    wrapped: WithEmbeddings | WithoutEmbeddings
    embedding = _on_vectors(network, batches, outputs, classes)
    if embedding:
        layer, on_vectors = embedding
        generator = torch.Generator().manual_seed(0)
        probe = torch.randn(5, len(texts[0]), on_vectors.layer.embedding_dim, generator=generator)
        adaptation = adaptation_for(title, on_vectors, probe.to(outputs[0].device), classes, call_plainly)
        wrapped = WithEmbeddings(Adapted(on_vectors, classes, adaptation))
        note = f"Methods explain the word vectors of the layer {layer}. The baseline is zero vectors."
    else:
        _require_logits(title, run, batches[0], outputs, classes)
        wrapped = WithoutEmbeddings(network, classes)
        note = f"Methods replace words by {REMOVED_WORD}, and cannot take gradients: {NO_VECTORS}."
        with_a_removed_word = [[REMOVED_WORD, *text[1:]] for text in batches[0]]
        outputs.append(logits_of(partial(run, with_a_removed_word), classes, None))
    wrapped.cased = any(word != word.lower() for word in chain.from_iterable(texts))
    return GivenWordModel(title=title, identity=fingerprint_with(wrapped, outputs), note=note, given=wrapped)


def _of_equal_length(texts: Sequence[Sequence[str]]) -> list[Batch]:
    """Batch the texts so that none needs padding, as when a method explains it. The largest batch comes first."""
    batches = []
    for _, group in groupby(sorted(texts, key=len), key=len):
        members = [list(text) for text in group]
        for start in range(0, len(members), _MOST_IN_A_BATCH):
            batches.append(members[start : start + _MOST_IN_A_BATCH])
    return sorted(batches, key=len, reverse=True)


def _on_vectors(
    network: nn.Module, batches: Sequence[Batch], outputs: Sequence[Tensor], classes: int
) -> tuple[str, OnVectors] | None:
    """Find an embedding layer whose word vectors reproduce `outputs`. Return its name, and the network run on them."""
    counts: Counter[str] = Counter()
    for batch in batches:
        for text in batch:
            counts.update(text)
    filler, _ = counts.most_common(1)[0]
    layers = [name for name, module in network.named_modules() if isinstance(module, EMBEDDING_LAYERS)]
    for layer, time_first in product(layers, (False, True)):
        with suppress(NotOneVectorAWord):
            candidate = OnVectors(network, layer, filler, time_first=time_first)
            pairs = zip(batches, outputs, strict=True)
            if all(_reproduces(candidate, batch, output, classes) for batch, output in pairs):
                return layer, candidate
    return None


def _reproduces(candidate: OnVectors, batch: Batch, output: Tensor, classes: int) -> bool:
    table = candidate.layer.weight
    ids = torch.tensor([candidate.ids_of(text) for text in batch])
    vectors = table[ids]
    return _agree(logits_of(partial(candidate, vectors), classes, None), output)


def _agree(first: Tensor, second: Tensor) -> bool:
    return bool((first - second).abs().max() <= 1e-4 * second.abs().max())


def _require_logits(
    title: str, run: Callable[[Batch], Any], first_batch: Batch, outputs: Sequence[Tensor], classes: int
) -> None:
    if not _agree(logits_of(partial(run, first_batch), classes, None), outputs[0]):
        raise BenchmarkError(f"{title} is random in eval mode, so no map of it could be trusted.")
    all_outputs = torch.cat(list(outputs))
    if all_outputs.min() >= 0 and _agree(all_outputs.sum(1), torch.ones_like(all_outputs[:, 0])):
        raise BenchmarkError(f"{title} returns probabilities, which are flat where it is confident. Return the logits.")
