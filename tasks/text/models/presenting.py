"""Between texts and what a method sees: one text at a time, so that no method meets padding."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import Context

from .classifier import Encoded, TextClassifier


def context_for(model: TextClassifier, words: Sequence[str], background: Sequence[Sequence[str]]) -> Context:
    encoded = model.encode(words)
    baseline = model.padded([_with_words(encoded, [model.absent_id])])[0]
    others = [_with_words(encoded, _word_pieces(model.encode(other))) for other in background]
    return Context(
        background=model.padded(others)[0],
        baseline=baseline,
        tokens=[list(encoded.tokens)],
        token_ids=baseline.long().new_tensor([encoded.ids]),
        word_ids=[list(encoded.word_ids)],
        embed=model.embed,
        native=model.native,
        attentions=getattr(model, "attentions", None),
        rationale=getattr(model, "rationale", None),
    )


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
