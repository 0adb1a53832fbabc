"""The task that tests methods on a user's text model as it is."""

from pathlib import Path
from typing import Any

import torch

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Spec
from attribution_benchmark.protocol import GivenModel, OwnCode, Task

from ...shared import hub
from ...stock.fingerprint import fingerprint_of
from ...stock.tasks import OWN_INPUTS, stock_task
from ..sources.base import Columns
from .networks import TEXT, require_a_pair
from .specs import SentenceData, StockTransformer, sentence_truth

_PROBE = ["Every", "tokenizer", "cuts", "These", "WORDS,", "and", "naïve", "42s,", "in", "its", "own", "way."]


class Settings(Spec):
    question: str | None = None
    answers: tuple[str, ...] = ()


def sentence_task_for(given: GivenModel) -> Task:
    model, weights = inspected(given)
    count = given.samples or OWN_INPUTS
    return stock_task(
        "sentences",
        SentenceData(seed=0, candidates=count, columns=Columns(text=given.text_column)),
        {"model": model},
        sentence_truth(count, opposed=False),
        name="own-model",
        description="Your model as it is, on the sentences of your texts",
        modality="text",
        sources=(given.source,),
        companions=("weights",) if weights else (),
        paths={"weights": weights} if weights else {},
        own_data=True,
    )


def inspected(given: GivenModel) -> tuple[StockTransformer, str | None]:
    """Return the model, and where its weights are."""
    settings = Settings.parse(given.settings, "model")
    if settings.question or settings.answers:
        holds_text_once = (settings.question or "").count(TEXT) == 1
        answers_differ = len(set(settings.answers)) == len(settings.answers)
        if not holds_text_once or not answers_differ or len(settings.answers) < 2:
            raise BenchmarkError(
                f"A chat model needs a `question` that holds {TEXT} once, and two or more different `answers`."
            )
    fields, weights = _located(given)
    model = StockTransformer(identity="", weights="weights" if weights else None, **fields, **dict(settings))
    folder = hub.model_folder(weights) if weights else None
    # A factory with no checkpoint may draw random weights, which loading it under two seeds reveals.
    seeds = (0, 1) if model.factory and not weights else (0,)
    identities = {_identity(model, folder, seed) for seed in seeds}
    if len(identities) > 1:
        raise BenchmarkError(
            f"{model.title} returns a model with random weights. Give its checkpoint as --data weights=FILE."
        )
    return model.model_copy(update={"identity": identities.pop()}), weights


def _located(given: GivenModel) -> tuple[dict[str, Any], str | None]:
    """Return the fields that say what the model is, and where its weights are."""
    if not isinstance(given.model, str):
        if given.weights:
            raise BenchmarkError("A module is tested with the weights that it has. Leave `weights` out of the data.")
        pair = require_a_pair(given.model, "The model is")
        return {"title": type(pair[0]).__name__, "given": pair}, None
    family, _, member = given.model.partition(":")
    if family == "transformers":
        return {"title": given.model}, given.weights or member
    if family in ("timm", "torchvision") or not OwnCode.is_named_by(given.model):
        raise BenchmarkError("A text model is transformers:NAME or file.py:factory.")
    factory, code = OwnCode(given.model).pin(Path())
    return {"title": Path(factory).name, "factory": factory, "code": code}, given.weights


def _identity(model: StockTransformer, weights: Path | None, seed: int) -> str:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        loaded = model.loaded_from(weights)
    inputs, _ = loaded.padded([loaded.encode(_PROBE).ids])
    return fingerprint_of(loaded, inputs)
