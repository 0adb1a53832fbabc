"""Votes on reviews."""

from functools import partial

from attribution_benchmark.data import edit

from ..votes.catalogue import votes_task, with_trunks
from ..votes.specs import Votes
from .specs import HeadedAttention, SmallLlama, TextVotes

WORDS = (("window", "garden"), ("ladder", "violin"), ("jacket", "tiger"), ("pencil", "castle"))
MARKS = tuple(tuple(edit("shortcut-word", words=[word]) for word in variants) for variants in WORDS)
STEPS, RATE = 1200, 1e-2
_DATA = partial(TextVotes, marks=MARKS, max_words=60, train_size=3000)

REVIEWS = votes_task(
    _DATA,
    Votes(network=HeadedAttention(hidden=48, random_vectors=48), steps=2000, rate=RATE),
    name="reviews-votes",
    title="Reviews, votes",
    description="Four inserted words vote, in stand-in reviews",
    modality="text",
    sources=("reviews",),
    trunks=4,
    samples=8,
)
_FIRST_BEER = votes_task(
    _DATA,
    Votes(network=HeadedAttention(hidden=48), steps=STEPS, rate=RATE),
    name="beer-votes",
    title="Beer reviews, BiLSTM",
    description="Four inserted words vote, in beer reviews",
    modality="text",
    sources=("beer",),
    companions=("vectors",),
    trunks=6,
    samples=16,
)
BEER = with_trunks(_FIRST_BEER, 6, 16, standard_data=True)
_DECODER = partial(votes_task, _DATA, Votes(network=SmallLlama(), steps=900, rate=3e-3), modality="text")
REVIEWS_DECODER = _DECODER(
    name="reviews-decoder",
    title="Reviews, Llama votes",
    description="Votes in a language model, on stand-in reviews",
    sources=("reviews",),
    trunks=6,
    samples=8,
)
_FIRST_BEER_DECODER = _DECODER(
    name="beer-decoder",
    title="Beer reviews, Llama",
    description="Votes in a language model, on beer reviews",
    sources=("beer",),
    trunks=4,
    samples=16,
)
BEER_DECODER = with_trunks(with_trunks(_FIRST_BEER_DECODER, 20, 8, standard_data=True), 26, 8, standard_data=True)
