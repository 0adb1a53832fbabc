"""Votes on reviews."""

from functools import partial

from attribution_benchmark.data import edit

from ...votes.catalogue import votes_task
from ...votes.specs import Votes
from ..specs import HeadedAttention, TextVotes

WORDS = (("window", "garden"), ("ladder", "violin"), ("jacket", "tiger"), ("pencil", "castle"))
MARKS = tuple(tuple(edit("shortcut-word", words=[word]) for word in variants) for variants in WORDS)
STEPS, RATE = 1200, 1e-2
_DATA = partial(TextVotes, marks=MARKS, max_words=60, train_size=3000)

REVIEWS = votes_task(
    _DATA,
    Votes(network=HeadedAttention(hidden=48, random_vectors=48), steps=2000, rate=RATE),
    name="reviews-votes",
    description="Four inserted words vote, in stand-in reviews",
    modality="text",
    sources=("reviews",),
    trunks=4,
    samples=8,
)
BEER = votes_task(
    _DATA,
    Votes(network=HeadedAttention(hidden=48), steps=STEPS, rate=RATE),
    name="beer-votes",
    description="Four inserted words vote, in beer reviews",
    modality="text",
    sources=("beer",),
    companions=("vectors",),
    trunks=6,
    samples=16,
)
