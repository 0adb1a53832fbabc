"""The settings of texts that are cut into parts, and of a text model that is loaded as it is."""

import copy
from functools import lru_cache
from operator import not_
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from attribution_benchmark.data import DataSpec, LocatedSource, Progress
from attribution_benchmark.models import Cost, Pretrained, copy_model

from ..interface import TokenModel
from ..models.transformer import Transformer
from ..sources.base import Columns
from .data import BACKGROUND, PartedTexts
from .networks import Loaded, as_classifier, from_factory, from_folder
from .openings import openings
from .single_sentences import single_sentences


class SentenceData(DataSpec):
    libraries: ClassVar = ("numpy", "regex", "torch", "transformers")

    kind: Literal["sentences"] = "sentences"
    revision: Literal[1] = 1
    candidates: int = Field(ge=1)
    fewest: int = 2
    most: int = 4
    """Sentences in a text."""
    max_words: int = 80
    columns: Columns = Columns()

    def build(self, source: LocatedSource, progress: Progress) -> PartedTexts:
        return _sentences(self, source, progress)


@lru_cache(maxsize=2)
def _sentences(spec: SentenceData, source: LocatedSource, progress: Progress) -> PartedTexts:
    limits = spec.model_dump(include={"seed", "fewest", "most", "max_words"})
    texts = openings(source, progress, spec.columns, wanted=spec.candidates + BACKGROUND, **limits)
    return PartedTexts(source, progress, texts, spec.candidates)


class WordData(DataSpec):
    """Single sentences, whose parts are their words."""

    libraries: ClassVar = SentenceData.libraries

    kind: Literal["sentence-words"] = "sentence-words"
    revision: Literal[1] = 1
    candidates: int = Field(ge=1)
    fewest_words: int
    most_words: int
    rated_by: str | None = None
    """The rating by which clearly good and clearly bad reviews are told. Without one, any text serves."""

    def build(self, source: LocatedSource, progress: Progress) -> PartedTexts:
        return _words(self, source, progress)


@lru_cache(maxsize=2)
def _words(spec: WordData, source: LocatedSource, progress: Progress) -> PartedTexts:
    settings = spec.model_dump(include={"seed", "fewest_words", "most_words", "rated_by"})
    texts = single_sentences(source, wanted=spec.candidates + BACKGROUND, **settings)
    return PartedTexts(source, progress, texts, spec.candidates)


class ChosenTexts(DataSpec):
    """A user's texts, as they were chosen for their model. Results keep only their digest."""

    libraries: ClassVar = SentenceData.libraries

    kind: Literal["chosen-texts"] = "chosen-texts"
    revision: Literal[1] = 1
    candidates: int = Field(ge=1)
    digest: str = ""
    texts: Any = Field(default=(), exclude=True, repr=False)
    notes: tuple[str, ...] = Field(default=(), exclude=True, repr=False)
    """What the run prints."""

    def build(self, source: LocatedSource, progress: Progress) -> PartedTexts:
        for note in self.notes:
            progress.note_once(note)
        return PartedTexts(source, progress, self.texts, self.candidates)


class StockTransformer(TokenModel, Pretrained):
    kind: Literal["stock-transformer"] = "stock-transformer"
    title: str
    weights: str | None
    """The companion source that holds the model, unless it is `given` or a `factory` makes it."""
    factory: str | None = None
    code: str | None = None
    identity: str
    question: str | None = None
    """For a chat model: what it is asked, with {text} in the text's place."""
    answers: tuple[str, ...] = ()
    """For a chat model: the next token that stands for each class."""
    baseline: str | None = None
    """The token that replaces an absent one, or "zero". The default is a classifier's mask token, or zero for chat."""
    between: tuple[int, int] | None = Field(default=None, exclude_if=not_)
    """For a classifier: the two classes that are kept, such as one star and five stars."""
    weights_key: str | None = None
    """Which of a checkpoint's sets of weights is loaded."""
    notes: tuple[str, ...] = ()
    given: Any = Field(default=None, exclude=True, repr=False)
    """A model and its tokenizer, from Python."""

    @property
    def description(self) -> str:
        return self.title

    @property
    def provides(self) -> frozenset[str]:
        return super().provides | ({"next-token"} if self.question else set())

    @property
    def remarks(self) -> tuple[str, ...]:
        return self.notes

    @property
    def batch_budget(self) -> int:
        return 4 if self.question else 16

    def cost(self, data: DataSpec) -> Cost:
        return Cost(2 if self.question else 0.2, 0, 0)

    def fingerprint(self) -> str:
        return self.identity

    def load(self, data: PartedTexts) -> Transformer:
        return self.loaded_from(data.source.companion(self.weights).path if self.weights else None)

    def loaded_from(self, weights: Path | None) -> Transformer:
        return self.adapted(self.as_it_is(weights))

    def as_it_is(self, weights: Path | None) -> Loaded:
        if self.given is not None:
            network, tokenizer = self.given
            return Loaded(copy_model(network), copy.deepcopy(tokenizer), "Weights: those of the given module.")
        if self.factory:
            return from_factory(self.factory, weights, self.weights_key)
        assert weights is not None
        return from_folder(weights, chats=bool(self.question))

    def adapted(self, loaded: Loaded) -> Transformer:
        return as_classifier(loaded, self.question, self.answers, self.baseline, self.between)
