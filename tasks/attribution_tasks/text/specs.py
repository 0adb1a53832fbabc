"""The settings of modified texts, and the ways to build and train a model. The defaults are Zhou et al.'s."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from attribution_benchmark.data import LabelledData, LocatedSource, ModifiedData, Progress
from attribution_benchmark.models import Cost, Recipe, Training

from ..votes.specs import VotesData
from .interface import TextModel, TokenModel
from .sources.base import Columns

if TYPE_CHECKING:
    from torch import Tensor, nn

    from ..votes.data import MarkPainter
    from .data import ModifiedTexts
    from .training import Schedule

PAPER_ACCURACY = 0.97
RATE_TOLERANCE, MOST_EMPTY = 0.01, 0.05


class TextData(LabelledData):
    libraries: ClassVar = ("numpy", "regex", "torch", "transformers")

    kind: Literal["texts"] = "texts"
    revision: Literal[1] = 1
    """Raise it, and the tasks' versions, when the same spec comes to build other words."""
    max_words: int = Field(ge=4)
    train_size: int = Field(ge=1)
    validation_size: int = Field(ge=1)
    test_size: int = 1000
    columns: Columns = Columns()
    classes: tuple[tuple[str, ...], ...] | None = None
    """For each natural class, its values in the label column."""

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        return _modified_texts(self, source, progress)


@lru_cache(maxsize=16)
def _modified_texts(spec: TextData, source: LocatedSource, progress: Progress) -> ModifiedTexts:
    """Kept, since every method on a trial would otherwise collect the vocabulary again."""
    from .data import ModifiedTexts
    from .pool import Wanted, load_pool

    edits = tuple(edit for labelling in spec.labellings for edit in labelling.edits)
    sizes = spec.train_size, spec.validation_size, spec.test_size
    wanted = Wanted(spec.columns, spec.max_words, spec.classes, spec.labellings[0].classes, edits, *sizes)
    return ModifiedTexts(source, load_pool(source, wanted, progress), spec.labellings, spec.seed)


class TextVotes(VotesData):
    libraries: ClassVar = TextData.libraries

    kind: Literal["text-votes"] = "text-votes"
    revision: Literal[1] = 1
    max_words: int = Field(ge=4)
    train_size: int = Field(ge=1)
    columns: Columns = Columns()

    def painter(self, source: LocatedSource, progress: Progress) -> MarkPainter:
        from .data import MarkedTexts
        from .pool import Wanted, load_pool

        edits = tuple(edit for variants in self.marks for edit in variants)
        wanted = Wanted(self.columns, self.max_words, None, 2, edits, self.train_size, 200, 1000)
        return MarkedTexts(source, load_pool(source, wanted, progress), self.marks)


class TextRecipe(TextModel, Recipe):
    epochs: int = 50
    batch: int
    rate: float
    weight_decay: float
    stop_above: float = PAPER_ACCURACY
    bar: float | None = None
    """The certificate's, if it is not 90%."""

    def fit(self, model: Any, data: ModifiedTexts, training: Training) -> None:
        from .training import fit

        fit(self.schedule(), model, data, training)

    def schedule(self) -> Schedule:
        from .training import Schedule

        return Schedule(self.epochs, self.batch, self.rate, self.weight_decay, self.stop_above, self.bar or 0.9)

    def caveats(self, accuracy: float, measurements: Mapping[str, float]) -> tuple[str, ...]:
        return (f"its accuracy of {accuracy:.1%} is below the paper's 97%",) * (accuracy < PAPER_ACCURACY)


class WordRecipe(TextRecipe):
    recurrent_layers: ClassVar[int] = 1
    usual_steps: ClassVar[int] = 200
    """For the estimate of cost alone: stopping decides."""

    hidden: int = 200
    random_vectors: int | None = None
    """If set, words get frozen random vectors of this width, and the source `vectors` is not needed."""
    plain_vectors: bool | None = None
    """As in the paper's code, the vectors are not multiplied by the root of their width."""
    xavier: bool | None = None
    """As in the paper's code, matrices start as Xavier's, and biases at zero."""

    def cost(self, data: TextData) -> Cost:
        width = self.random_vectors or 128
        seconds = 6e-10 * self.recurrent_layers * data.max_words * (self.hidden + 20) * (self.hidden + width)
        return Cost(seconds, min(self.usual_steps * self.batch, self.epochs * data.train_size), width / 40)

    def embeddings(self, data: ModifiedTexts) -> tuple[Sequence[str], Tensor]:
        from .sources.vectors import frozen_vectors

        source = None if self.random_vectors else data.source.companion("vectors")
        return data.vocabulary, frozen_vectors(
            source, data.vocabulary, self.random_vectors, rescaled=not self.plain_vectors
        )

    def initialised(self, model: nn.Module) -> nn.Module:
        from torch.nn import init

        for parameter in model.parameters() if self.xavier else ():
            (init.xavier_uniform_ if parameter.ndim > 1 else init.zeros_)(parameter)
        return model


class Attention(WordRecipe):
    kind: Literal["attention"] = "attention"
    batch: int = 250
    rate: float = 1e-3
    weight_decay: float = 1e-5

    @property
    def description(self) -> str:
        return f"BiLSTM of {self.hidden} with attention"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"attention"})

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        from .models.recurrent import AttentionModel

        return self.initialised(AttentionModel(*self.embeddings(data), self.hidden, data.classes(labelling)))


class HeadedAttention(Attention):
    """For votes: one BiLSTM, and an attention of its own in each head."""

    kind: Literal["attention-heads"] = "attention-heads"  # type: ignore[assignment]

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        from .models.recurrent import HeadedAttentionModel

        return HeadedAttentionModel(*self.embeddings(data), self.hidden, data.classes(labelling) // 2)


class Rationale(WordRecipe):
    recurrent_layers: ClassVar = 2
    usual_steps: ClassVar = 1200

    kind: Literal["rationale"] = "rationale"
    gates: Literal["rl", "cr"]
    target: float
    """The share of words to select."""
    batch: int = 256
    rate: float = 4e-4
    weight_decay: float = 2e-6
    dropout: float = 0.2
    word_dropout: float | None = None
    """On the word vectors, as in the paper's code."""
    warm_up_until: float | None = 0.2
    """The rate is not penalised until a batch's cross-entropy falls below this.

    None is for the first version of a task: the paper's loss, under which a model may select nothing."""

    @property
    def description(self) -> str:
        return f"{self.gates.upper()} rationale model of {self.hidden}"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"rationale"})

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        from .models.recurrent import BernoulliRationale, KumaRationale

        kind = BernoulliRationale if self.gates == "rl" else KumaRationale
        model = kind(*self.embeddings(data), self.hidden, data.classes(labelling), self.dropout)
        model.word_dropout = self.word_dropout or 0
        return self.initialised(model)

    def fit(self, model: Any, data: ModifiedTexts, training: Training) -> None:
        from .training import Aims, fit_rationale

        fit_rationale(
            self.schedule(), model, data, training, Aims(self.target, self.warm_up_until, RATE_TOLERANCE, MOST_EMPTY)
        )

    def measure(self, model: Any, data: ModifiedTexts, labelling: int) -> dict[str, float]:
        from .training import selections

        return selections(model, data, "test", labelling)

    @property
    def limits(self) -> Mapping[str, tuple[float, float]]:
        if self.warm_up_until is None:
            return {}
        near = round(self.target - RATE_TOLERANCE, 9), round(self.target + RATE_TOLERANCE, 9)
        return {"share_of_empty_selections": (0, MOST_EMPTY), "selection_rate": near}


class OwnNetwork(WordRecipe):
    """A user's `factory(classes, width)`, whose network maps frozen word vectors and their mask to logits."""

    kind: Literal["own"] = "own"
    name: str
    code: str

    @property
    def description(self) -> str:
        return Path(self.name).name

    @property
    def provides(self) -> frozenset[str]:
        return frozenset()

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        from .models.classifier import OwnWordModel

        return OwnWordModel(*self.embeddings(data), self.name, data.classes(labelling))


class TokenRecipe(TokenModel, TextRecipe):
    epochs: int = 5
    batch: int = 32
    weight_decay: float = 0


class FineTuned(TokenRecipe):
    kind: Literal["transformer"] = "transformer"
    rate: float = 1e-4
    pretrained: bool = True
    decoder: bool | None = None
    trained_blocks: int | None = Field(default=None, ge=1)
    """If set, training leaves the embeddings as they are, and all but the last so many blocks."""

    @property
    def description(self) -> str:
        return ("fine-tuned " if self.pretrained else "") + ("decoder" if self.decoder else "transformer")

    @property
    def provides(self) -> frozenset[str]:
        return super().provides | ({"next-token"} if self.decoder else set())

    def cost(self, data: TextData) -> Cost:
        """As for the default encoder."""
        return Cost(5e-5 * data.max_words, 2 * data.train_size, 18)

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        from .models.transformer import new_encoder, pretrained_decoder

        make = pretrained_decoder if self.decoder else new_encoder
        model = make(data.source.companion("encoder").path, data.classes(labelling), pretrained=self.pretrained)
        if self.trained_blocks:
            model.freeze_before(self.trained_blocks)
        return model


class SmallLlama(TokenRecipe):
    kind: Literal["small-llama"] = "small-llama"
    rate: float = 3e-3
    words: int = 1000
    width: int = 48
    layers: int = 2

    @property
    def description(self) -> str:
        return "small Llama"

    @property
    def provides(self) -> frozenset[str]:
        return super().provides | {"next-token"}

    def cost(self, data: TextData) -> Cost:
        return Cost(1e-5 * data.max_words, 2 * data.train_size, 0.6)

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        from .models.transformer import small_llama

        return small_llama(data.common_words(self.words), data.classes(labelling), self.width, self.layers)
