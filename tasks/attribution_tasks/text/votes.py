"""Votes on reviews."""

from functools import partial

from attribution_benchmark.data import edit

from ..votes.catalogue import votes_task
from ..votes.models import Votes
from .attention import HeadedAttention
from .data import TextVotes
from .transformer import SmallLlama

WORDS = (("window", "garden"), ("ladder", "violin"), ("jacket", "tiger"), ("pencil", "castle"))
MARKS = tuple(tuple(edit("shortcut-word", words=[word]) for word in variants) for variants in WORDS)
STEPS, RATE = 1200, 1e-2
_DATA = partial(TextVotes, marks=MARKS, max_words=60, train_size=3000)

REVIEWS = votes_task(
    _DATA,
    Votes(network=HeadedAttention(hidden=48, random_vectors=48), steps=2000, rate=RATE),
    name="reviews-votes",
    title="Demo reviews, BiLSTM, votes",
    version=1,
    description="A BiLSTM decides by the votes of four words in demo reviews",
    modality="text",
    sources=("reviews",),
    trunks=4,
    samples=8,
)
BEER = votes_task(
    _DATA,
    Votes(network=HeadedAttention(hidden=48), steps=STEPS, rate=RATE),
    name="beer-votes",
    title="Beer reviews, BiLSTM, votes",
    version=2,
    description="A BiLSTM decides by the votes of four words in beer reviews",
    modality="text",
    sources=("beer",),
    companions=("vectors",),
    standard_data=True,
    trunks=6,
    samples=16,
)

_DECODER = Votes(network=SmallLlama(), steps=900, rate=3e-3)

REVIEWS_DECODER = votes_task(
    _DATA,
    _DECODER,
    name="reviews-decoder",
    title="Demo reviews, small Llama (0.1M parameters), votes",
    version=1,
    description="A small Llama decides by the votes of four words in demo reviews",
    modality="text",
    sources=("reviews",),
    trunks=6,
    samples=8,
)
BEER_DECODER = votes_task(
    _DATA,
    _DECODER,
    name="beer-decoder",
    title="Beer reviews, small Llama (0.1M parameters), votes",
    version=3,
    description="A small Llama decides by the votes of four words in beer reviews",
    modality="text",
    sources=("beer",),
    standard_data=True,
    trunks=26,
    samples=8,
)
