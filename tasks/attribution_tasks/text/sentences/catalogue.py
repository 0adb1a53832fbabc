"""The board on published text models."""

from ...stock import weights
from ...stock.tasks import ABOUT_THESE_MODELS, stock_task
from .specs import SentenceData, StockTransformer, sentence_truth

_TWINS = {
    "distilbert-sst2": StockTransformer(
        title="DistilBERT", weights="distilbert-sst2", identity=weights.DISTILBERT.commit, notes=(ABOUT_THESE_MODELS,)
    ),
    "smollm2": StockTransformer(
        title="SmolLM2-360M-Instruct",
        weights="smollm2",
        identity=weights.SMOLLM2.commit,
        question="Review:\n{text}\n\nIs this review positive or negative? Answer with one word.",
        answers=("Negative", "Positive"),
    ),
}
BEER = stock_task(
    "sentences",
    SentenceData(seed=0, candidates=200, fewest=4, max_words=60),
    _TWINS,
    sentence_truth(40, opposed=True),
    name="beer-sentences",
    title="Beer, stock models",
    description="A review's own sentences, on DistilBERT and a chat model",
    modality="text",
    sources=("beer",),
    companions=tuple(_TWINS),
    standard_data=True,
)
