"""The attention model of Zhou et al.: a BiLSTM whose states are pooled by attention."""

from collections.abc import Sequence
from typing import Any, Literal

from torch import Tensor, nn

from ..votes.models import Heads
from .data import ModifiedTexts
from .models.bilstm import BiLstm, Recurrent, masked
from .training import WordRecipe


class AttentionModel(Recurrent):
    def __init__(self, vocabulary: Sequence[str], vectors: Tensor, hidden: int, classes: int) -> None:
        super().__init__(vocabulary, vectors)
        self.encoder = BiLstm(vectors.shape[1], hidden)
        self.scorer = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1))
        self.head = nn.Linear(2 * hidden, classes)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        states = self.encoder(inputs, mask)
        weights = masked(self.scorer(states), mask).softmax(1)
        return self.head((weights * states).sum(1))

    def attentions(self, inputs: Tensor) -> Tensor:
        weights = self.scorer(self.encoder(inputs, None)).softmax(1)
        return weights.reshape(len(inputs), 1, 1, 1, -1)  # one layer, one head and one query


class AttentionHead(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.scorer = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1))
        self.classifier = nn.Linear(2 * hidden, 2)

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        weights = masked(self.scorer(states), mask).softmax(1)
        return self.classifier((weights * states).sum(1))


class HeadedAttentionModel(Recurrent):
    def __init__(self, vocabulary: Sequence[str], vectors: Tensor, hidden: int, heads: int) -> None:
        super().__init__(vocabulary, vectors)
        self.encoder = BiLstm(vectors.shape[1], hidden)
        self.head: Any = Heads(AttentionHead(hidden) for _ in range(heads))

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.head(self.encoder(inputs, mask), mask)

    def attentions(self, inputs: Tensor) -> Tensor:
        """Return the attention weights of the one head that a trial's model keeps."""
        weights = self.head.scorer(self.encoder(inputs, None)).softmax(1)
        return weights.reshape(len(inputs), 1, 1, 1, -1)


class Attention(WordRecipe):
    kind: Literal["attention"] = "attention"
    batch: int = 250
    rate: float = 1e-3
    weight_decay: float = 1e-5

    @property
    def description(self) -> str:
        return f"BiLSTM with attention ({self.hidden} hidden units)"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"attention"})

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        return self.initialised(AttentionModel(*self.embeddings(data), self.hidden, data.classes(labelling)))


class HeadedAttention(Attention):
    """For votes: one BiLSTM, and an attention of its own in each head."""

    kind: Literal["attention-heads"] = "attention-heads"  # type: ignore[assignment]

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        return HeadedAttentionModel(*self.embeddings(data), self.hidden, data.classes(labelling) // 2)
