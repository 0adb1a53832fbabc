"""The boards on published text models."""

from typing import Any

from attribution_benchmark.protocol import Task

from ...stock import weights
from ...stock.tasks import ABOUT_THESE_MODELS, stock_task
from ...stock.truth import FEWEST_INPUTS, MeasuredParts
from .specs import SentenceData, StockTransformer, WordData

_DISTILBERT = StockTransformer(
    title="DistilBERT", weights="distilbert-sst2", identity=weights.DISTILBERT.commit, notes=(ABOUT_THESE_MODELS,)
)
_BERT = StockTransformer(
    title="Multilingual BERT",
    weights="bert-sentiment",
    identity=weights.BERT_SENTIMENT.commit,
    between=(0, 4),  # one star and five stars
)
_SMOLLM2 = StockTransformer(
    title="SmolLM2-360M-Instruct",
    weights="smollm2",
    identity=weights.SMOLLM2.commit,
    question="Review:\n{text}\n\nIs this review positive or negative? Answer with one word.",
    answers=("Negative", "Positive"),
)


def _word_task(data: WordData, wanted: int, **fields: Any) -> Task:
    twins = {"distilbert-sst2": _DISTILBERT, "bert-sentiment": _BERT}
    # Sizes are compared, so that maps without signs, such as attention, can compete.
    truth = MeasuredParts(by_size=True, opposed=False, twins=True, wanted=wanted)
    return stock_task(
        "words", data, twins, truth, modality="text", presets="pretrained-text", companions=tuple(twins), **fields
    )


BEER_WORDS = _word_task(
    WordData(seed=0, candidates=172, fewest_words=24, most_words=32, rated_by="overall"),
    150,
    name="beer-words",
    title="Beer reviews, DistilBERT and BERT",
    description="The words of a review's sentence, on two pretrained sentiment classifiers",
    sources=("beer",),
    standard_data=True,
)
REVIEWS_WORDS = _word_task(
    WordData(seed=0, candidates=16, fewest_words=14, most_words=32),
    FEWEST_INPUTS,
    name="reviews-words",
    title="Demo reviews, DistilBERT and BERT",
    description="The words of a demo sentence, on two pretrained sentiment classifiers",
    sources=("reviews",),
)
# A model's notes are in its key, so a released task keeps them word for word.
_RELEASED_NOTE = "The marks are natural parts. A score is about these two models, and no others."
BEER = stock_task(
    "sentences",
    SentenceData(seed=0, candidates=200, fewest=4, max_words=60),
    {"distilbert-sst2": _DISTILBERT.model_copy(update={"notes": (_RELEASED_NOTE,)}), "smollm2": _SMOLLM2},
    MeasuredParts(margin=0.1, of_spread=True, by_size=True, opposed=True, wanted=40),
    name="beer-sentences",
    title="Beer reviews, DistilBERT and SmolLM2",
    description="A review's own sentences, on DistilBERT and a chat model",
    modality="text",
    sources=("beer",),
    companions=("distilbert-sst2", "smollm2"),
    standard_data=True,
)
