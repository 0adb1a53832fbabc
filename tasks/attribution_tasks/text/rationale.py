"""The two rationale models of Zhou et al., RL and CR, and their training.

The loss is cross-entropy, plus the selection rate's distance from its target. A selector can pass the label by
*whether* it selects, and its rationales then say nothing. Two things prevent that. There is no penalty until the
classifier has learnt, and the penalty is then taken text by text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from attribution_benchmark.data import Split
from attribution_benchmark.models import Training, chunks

from .data import ModifiedTexts
from .models.bilstm import BiLstm, Recurrent, masked
from .training import WordRecipe

RATE_TOLERANCE = 0.01
MOST_EMPTY = 0.05
_ROOM = 0.7
"""Training ends within this share of each limit's width, since the test split's figures differ a little."""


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
        """Return each word's gate in 0-1, with no sampling."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.read(inputs, self.gates(inputs, mask), mask)

    def read(self, inputs: Tensor, gates: Tensor, mask: Tensor | None = None) -> Tensor:
        """Run the classifier alone, on the gated words."""
        states = self.encoder(inputs * gates[..., None], mask)
        pooled = masked(states, mask).amax(1)
        return self.head(pooled)

    def rationale(self, inputs: Tensor) -> Tensor:
        return self.gates(inputs) > 0

    def classify(self, inputs: Tensor, selection: Tensor) -> Tensor:
        """Return the logits when, of the selected words, only those in `selection` pass."""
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
    _LOW = -0.1
    _SPAN = 1.2

    def shapes(self, inputs: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        a, b = softplus(self.gate(self.selector(inputs, mask))).clamp(1e-2, 100).unbind(-1)
        return a, b

    def quantile(self, a: Tensor, b: Tensor, level: Tensor) -> Tensor:
        kuma = (-torch.expm1(torch.log1p(-level) / b)).clamp(min=1e-8) ** (1 / a)
        return (self._LOW + self._SPAN * kuma).clamp(0, 1)

    def chance_of_passing(self, a: Tensor, b: Tensor) -> Tensor:
        threshold = -self._LOW / self._SPAN  # the value that is stretched to 0
        return torch.exp(b * torch.log1p(-(threshold**a)))

    def gates(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return each gate's median, which is 0 just when a closed gate is the likelier."""
        a, b = self.shapes(inputs, mask)
        return self.quantile(a, b, inputs.new_tensor(0.5))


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
        return f"{self.gates.upper()} rationale model ({self.hidden} hidden units)"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"rationale"})

    def build(self, data: ModifiedTexts, labelling: int) -> nn.Module:
        kind = BernoulliRationale if self.gates == "rl" else KumaRationale
        model = kind(*self.embeddings(data), self.hidden, data.classes(labelling), self.dropout)
        model.word_dropout = self.word_dropout or 0
        return self.initialised(model)

    def fit(self, model: Any, data: ModifiedTexts, training: Training) -> None:
        def shortfall() -> str | None:
            measurements = selections(model, data, "validation", training.labelling)
            rate = measurements["selection_rate"]
            empty = measurements["share_of_empty_selections"]
            selects = self.warm_up_until is None or empty < _ROOM * MOST_EMPTY
            if abs(rate - self.target) < _ROOM * RATE_TOLERANCE and selects:
                return None
            return f"it selects {rate:.1%} of the words, and nothing in {empty:.0%} of the texts"

        loss = _Loss(model, self)
        self.train_with(loss, model, data, training, shortfall, (loss.phase,))

    def measure(self, model: Any, data: ModifiedTexts, labelling: int) -> dict[str, float]:
        return selections(model, data, "test", labelling)

    @property
    def limits(self) -> Mapping[str, tuple[float, float]]:
        if self.warm_up_until is None:
            return {}
        near = round(self.target - RATE_TOLERANCE, 9), round(self.target + RATE_TOLERANCE, 9)
        return {"share_of_empty_selections": (0, MOST_EMPTY), "selection_rate": near}


@torch.no_grad()
def selections(model: RationaleModel, data: ModifiedTexts, split: Split, labelling: int) -> dict[str, float]:
    counts = []
    words = 0
    for indices in chunks(range(data.size(split)), 250):
        texts = data.examples(split, indices, labelling).content
        inputs, mask = model.padded([model.encode(text).ids for text in texts])
        selected = (model.gates(inputs, mask) > 0) & mask
        counts += selected.sum(1).tolist()
        words += int(mask.sum())
    return {"selection_rate": sum(counts) / words, "share_of_empty_selections": counts.count(0) / len(counts)}


@dataclass(frozen=True)
class _Loss:
    model: RationaleModel
    recipe: Rationale
    phase: dict[str, bool] = field(default_factory=lambda: {"learnt": False})

    def __call__(self, inputs: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        if isinstance(self.model, BernoulliRationale):
            cost, loss, logits = _reinforced(self.model, inputs, mask, labels)
        else:
            assert isinstance(self.model, KumaRationale)
            cost, loss, logits = _relaxed(self.model, inputs, mask, labels)
        if self.recipe.warm_up_until is None:
            return loss + _batch_penalty(logits, mask, self.recipe.target, isinstance(self.model, KumaRationale))
        if not self.phase["learnt"]:
            self.phase["learnt"] = bool(cost < self.recipe.warm_up_until)
        if self.phase["learnt"]:
            return loss + _penalty(logits, mask, self.recipe.target)
        return loss


def _reinforced(
    model: BernoulliRationale, inputs: Tensor, mask: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the cross-entropy, the loss, and each gate's log-odds.

    The loss is the cross-entropy plus REINFORCE's term, whose baseline is the mean cost.
    """
    logits = model.gate_logits(inputs, mask)
    gates = torch.bernoulli(logits.detach().sigmoid())
    costs = cross_entropy(model.read(inputs, gates, mask), labels, reduction="none")
    log_likelihood = -(binary_cross_entropy_with_logits(logits, gates, reduction="none") * mask).sum(1)
    cost = costs.mean()
    advantages = (costs - cost).detach()
    loss = cost + (advantages * log_likelihood).mean()
    return cost, loss, logits


def _relaxed(model: KumaRationale, inputs: Tensor, mask: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the same as `_reinforced`. These gates are differentiable, so the loss is the cross-entropy itself."""
    a, b = model.shapes(inputs, mask)
    levels = torch.rand_like(a).clamp(1e-4, 1 - 1e-4)
    gates = model.quantile(a, b, levels)
    cost = cross_entropy(model.read(inputs, gates, mask), labels)
    return cost, cost, model.chance_of_passing(a, b).logit(1e-6)


def _penalty(logits: Tensor, mask: Tensor, target: float) -> Tensor:
    """Cap the expected rate, and move each text's test-time rate towards the target.

    The expected rate alone is met by giving every article a probability of 0.6, and then all are selected at test
    time. The test-time rate has no gradient, so it pushes on the gates that are nearest to mending it. A push on
    all gates would open and shut a text's articles together, and the rate would never settle.
    """
    lengths = mask.sum(1)
    expected = (logits.sigmoid() * mask).sum() / mask.sum()
    ranks = logits.masked_fill(~mask, -torch.inf).argsort(1, descending=True).argsort(1)
    wanted_counts = (target * lengths).round().clamp(min=1)
    wanted = ranks < wanted_counts[:, None]
    wrong = (wanted != (logits > 0)) & mask
    pushes = binary_cross_entropy_with_logits(logits, wanted.to(logits), reduction="none") * wrong
    return (expected - target).relu() + (pushes.sum(1) / lengths).mean()


def _batch_penalty(logits: Tensor, mask: Tensor, target: float, relaxed: bool) -> Tensor:
    """Return the penalty of a task's first version, which is on the selection rate of a whole batch."""
    expected = (logits.sigmoid() * mask).sum() / mask.sum()
    if relaxed:
        return (expected - target).abs()
    # `decided` has the value of the test-time rate, and the gradient of the surrogate.
    surrogate = (softplus(logits) * mask).sum() / mask.sum()
    decided = ((logits > 0) & mask).sum() / mask.sum() + surrogate - surrogate.detach()
    return (expected - target).relu() + (decided - target).abs() / 2
