"""The recurrent models: a BiLSTM with attention, and the two rationale models."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from ...votes.models import Heads
from .classifier import WordModel

_LONG, _ROWS_TOGETHER = 128, 43


class BiLstm(nn.Module):
    """Two one-way LSTMs. Reversing each text within its own length keeps padding out, without slow packing."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden, batch_first=True)
        self.backwards = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        if mask is None or not inputs.is_cpu or min(mask.shape) <= _LONG:
            return self._states(inputs, mask)
        # Two fifths of a batch of long texts is padding, and a CPU pays for all of it.
        order, pieces = mask.sum(1).argsort(stable=True), []
        for rows in order.split(_ROWS_TOGETHER):
            longest = int(mask[rows].sum(1).max())
            states = self._states(inputs[rows, :longest], mask[rows, :longest])
            pieces.append(pad(states, (0, 0, 0, mask.shape[1] - longest)))
        return torch.cat(pieces)[order.argsort()]

    def _states(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        def reverse(sequences: Tensor) -> Tensor:
            if mask is None:
                return sequences.flip(1)
            order = (mask.sum(1, keepdim=True) - 1 - torch.arange(mask.shape[1], device=mask.device)) % mask.shape[1]
            return sequences[torch.arange(len(order), device=order.device)[:, None], order]

        return torch.cat([self.forwards(inputs)[0], reverse(self.backwards(reverse(inputs))[0])], dim=-1)


def _masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    return scores if mask is None else scores.masked_fill(~mask[..., None], -torch.inf)


class Recurrent(WordModel):
    def logits(self, encoded: Sequence[Sequence[int]]) -> Tensor:
        """Padding cannot reach these models' logits, as their tests hold, and one batch is several times as fast."""
        return self(*self.padded(encoded))


class AttentionModel(Recurrent):
    def __init__(self, vocabulary: Sequence[str], vectors: Tensor, hidden: int, classes: int) -> None:
        super().__init__(vocabulary, vectors)
        self.encoder = BiLstm(vectors.shape[1], hidden)
        self.scorer = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1))
        self.head = nn.Linear(2 * hidden, classes)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        states = self.encoder(inputs, mask)
        return self.head((_masked(self.scorer(states), mask).softmax(1) * states).sum(1))

    def attentions(self, inputs: Tensor) -> Tensor:
        return self.scorer(self.encoder(inputs, None)).softmax(1).reshape(len(inputs), 1, 1, 1, -1)


class AttentionHead(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.scorer = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1))
        self.classifier = nn.Linear(2 * hidden, 2)

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        return self.classifier((_masked(self.scorer(states), mask).softmax(1) * states).sum(1))


class HeadedAttentionModel(Recurrent):
    def __init__(self, vocabulary: Sequence[str], vectors: Tensor, hidden: int, heads: int) -> None:
        super().__init__(vocabulary, vectors)
        self.encoder = BiLstm(vectors.shape[1], hidden)
        self.head: Any = Heads(AttentionHead(hidden) for _ in range(heads))

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.head(self.encoder(inputs, mask), mask)

    def attentions(self, inputs: Tensor) -> Tensor:
        """Those of the one head that a trial's model keeps."""
        return self.head.scorer(self.encoder(inputs, None)).softmax(1).reshape(len(inputs), 1, 1, 1, -1)


class RationaleModel(Recurrent):
    """A selector gates the words, and a classifier sees only what passes."""

    gate_parameters: int
    word_dropout: float = 0

    def __init__(self, vocabulary: Sequence[str], vectors: Tensor, hidden: int, classes: int, dropout: float) -> None:
        super().__init__(vocabulary, vectors)
        self.selector = BiLstm(vectors.shape[1], hidden)
        self.gate = nn.Linear(2 * hidden, self.gate_parameters)
        self.encoder = BiLstm(vectors.shape[1], hidden)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * hidden, classes))

    def embed(self, ids: Tensor) -> Tensor:
        return nn.functional.dropout(super().embed(ids), self.word_dropout, self.training)

    def gates(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each word's gate in 0-1, with nothing left to chance."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.read(inputs, self.gates(inputs, mask), mask)

    def read(self, inputs: Tensor, gates: Tensor, mask: Tensor | None = None) -> Tensor:
        """The classifier alone."""
        return self.head(_masked(self.encoder(inputs * gates[..., None], mask), mask).amax(1))

    def rationale(self, inputs: Tensor) -> Tensor:
        return self.gates(inputs) > 0

    def classify(self, inputs: Tensor, selection: Tensor) -> Tensor:
        """The logits when, of the selected words, only those in `selection` pass."""
        return self.read(inputs, self.gates(inputs) * selection)


class BernoulliRationale(RationaleModel):
    """Lei, Barzilay and Jaakkola (2016), with independent gates."""

    gate_parameters = 1

    def gate_logits(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        return self.gate(self.selector(inputs, mask))[..., 0]

    def gates(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return (self.gate_logits(inputs, mask) > 0).to(inputs.dtype)


class KumaRationale(RationaleModel):
    """Bastings, Aziz and Titov (2019): Kumaraswamy gates, stretched to (-0.1, 1.1) and clipped to 0-1."""

    gate_parameters = 2
    _LOW, _SPAN = -0.1, 1.2

    def shapes(self, inputs: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        a, b = softplus(self.gate(self.selector(inputs, mask))).clamp(1e-2, 100).unbind(-1)
        return a, b

    def quantile(self, a: Tensor, b: Tensor, level: Tensor) -> Tensor:
        kuma = (-torch.expm1(torch.log1p(-level) / b)).clamp(min=1e-8) ** (1 / a)
        return (self._LOW + self._SPAN * kuma).clamp(0, 1)

    def chance_of_passing(self, a: Tensor, b: Tensor) -> Tensor:
        return torch.exp(b * torch.log1p(-((-self._LOW / self._SPAN) ** a)))

    def gates(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        """The median, which is 0 just when a closed gate is the likelier."""
        return self.quantile(*self.shapes(inputs, mask), inputs.new_tensor(0.5))
