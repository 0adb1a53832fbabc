"""Between texts and what a method sees: one text at a time, so that no method meets padding."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attribution_benchmark import Context

from ..data.words import spaced
from .classifier import Encoded, TextClassifier

_OPTIONAL = ("attentions", "with_attentions", "blocks", "answer_ids", "rationale")
_background_pieces: WeakKeyDictionary[TextClassifier, dict[tuple[str, ...], list[int]]] = WeakKeyDictionary()
"""Tokenizing the background again for each input would cost more than many a method."""


def context_for(
    model: TextClassifier, words: Sequence[str], background: Sequence[Sequence[str]], batch: int
) -> Context:
    encoded = model.encode(words)
    known = _background_pieces.setdefault(model, {})
    known |= {other: _word_pieces(model.encode(other)) for other in map(tuple, background) if other not in known}
    others = [_with_words(encoded, known[tuple(other)]) for other in background]
    baseline = _baseline(model, encoded)
    optional: dict[str, Any] = {name: getattr(model, name, None) for name in _OPTIONAL}
    return Context(
        background=model.padded(others)[0],
        baseline=baseline,
        tokens=[list(encoded.tokens)],
        token_ids=baseline.long().new_tensor([encoded.ids]),
        word_ids=[list(encoded.word_ids)],
        text=["".join(spaced(words))],
        embed=model.embed,
        predict=partial(_predict, model, batch),
        native=model.native,
        tokenizer=model.tokenizer,
        readout=model.readout(len(encoded.ids)),
        **optional,
    )


def _baseline(model: TextClassifier, encoded: Encoded) -> Tensor:
    baseline = model.padded([_with_words(encoded, [model.absent_id or 0])])[0]
    if model.absent_id is None:
        baseline[:, [word is not None for word in encoded.word_ids]] = 0
    return baseline


@torch.no_grad()
def _predict(model: TextClassifier, batch: int, texts: Iterable[str]) -> Tensor:
    """A library may delete every word, and a model needs at least one token."""
    if isinstance(texts, str):
        raise TypeError("context.predict takes a list of strings, not one string")
    encoded = [model.ids_of(str(text)) or [model.absent_id or 0] for text in texts]
    return torch.cat([model.logits(encoded[start : start + batch]) for start in range(0, len(encoded), batch)])


def _word_pieces(encoded: Encoded) -> list[int]:
    return [token for token, word in zip(encoded.ids, encoded.word_ids, strict=True) if word is not None]


def _with_words(encoded: Encoded, pieces: Sequence[int]) -> list[int]:
    """The same special tokens, round other pieces that are cut or tiled to fit."""
    supply = islice(cycle(pieces), len(encoded.ids))
    return [token if word is None else next(supply) for token, word in zip(encoded.ids, encoded.word_ids, strict=True)]


def token_to_word(encoded: Encoded, words: int) -> NDArray[Any]:
    """A (tokens, words) matrix. Special tokens have no word, and words that are cut off have no token."""
    owners = np.array([-1 if word is None else word for word in encoded.word_ids])
    return (owners[:, None] == np.arange(words)).astype(np.float64)
