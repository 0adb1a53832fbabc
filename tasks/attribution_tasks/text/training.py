"""The training loops of the text recipes.

A rationale model's loss is cross-entropy, plus the selection rate's distance from its target. Its selector can pass
the label by *whether* it selects, and its rationales then say nothing. Two things prevent that. There is no penalty
until the classifier has learnt, and the penalty is then taken text by text.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from attribution_benchmark.data import Split
from attribution_benchmark.models import Training, chunks

from ..shared.training import Stopping, refresh_statistics, train_epochs
from .data import ModifiedTexts
from .models.classifier import TextClassifier
from .models.recurrent import BernoulliRationale, KumaRationale, RationaleModel

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Of embeddings, their mask and the labels."""
_GRADIENT_NORM = 5


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float
    weight_decay: float
    stop_above: float
    bar: float


def fit(
    schedule: Schedule,
    model: TextClassifier,
    data: ModifiedTexts,
    training: Training,
    loss: Loss | None = None,
    shortfall: Callable[[], str | None] = lambda: None,
    state: Sequence[object] = (),
) -> None:
    """Adam, until an epoch ends with validation accuracy above the schedule's mark."""
    loss = loss or model.loss
    examples = data.examples("train", range(data.size("train")), training.labelling)
    encoded = [model.encode(words).ids for words in examples.content]
    optimiser = torch.optim.Adam(model.parameters(), schedule.rate, weight_decay=schedule.weight_decay, fused=True)
    rng = np.random.default_rng(training.seed)

    def run(indices: Sequence[int]) -> Tensor:
        inputs, mask = model.padded([encoded[index] for index in indices])
        return loss(inputs, mask, torch.tensor([examples.labels[index] for index in indices], device=mask.device))

    def one_epoch() -> None:
        for indices in chunks(rng.permutation(len(encoded)).tolist(), schedule.batch):
            optimiser.zero_grad()
            run(indices).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), _GRADIENT_NORM)
            optimiser.step()
            training.advance(len(indices) / len(encoded) / schedule.epochs)
        refresh_statistics(model, len(encoded), schedule.batch, run)

    stopping = Stopping(schedule.epochs, schedule.stop_above, schedule.bar, data.size("validation"))
    train_epochs(model, training, stopping, one_epoch, (optimiser, rng, *state), shortfall)


_ROOM = 0.7
"""Training ends within this share of each limit's width, since the test split's figures differ a little."""


@dataclass(frozen=True)
class Aims:
    target: float
    warm_up_until: float | None
    tolerance: float
    most_empty: float


def fit_rationale(
    schedule: Schedule, model: RationaleModel, data: ModifiedTexts, training: Training, aims: Aims
) -> None:
    def shortfall() -> str | None:
        found = selections(model, data, "validation", training.labelling)
        rate, empty = found["selection_rate"], found["share_of_empty_selections"]
        selects = aims.warm_up_until is None or empty < _ROOM * aims.most_empty
        if abs(rate - aims.target) < _ROOM * aims.tolerance and selects:
            return None
        return f"it selects {rate:.1%} of the words, and nothing in {empty:.0%} of the texts"

    loss = _Loss(model, aims)
    fit(schedule, model, data, training, loss, shortfall, (loss.phase,))


@torch.no_grad()
def selections(model: RationaleModel, data: ModifiedTexts, split: Split, labelling: int) -> dict[str, float]:
    counts, words = [], 0
    for indices in chunks(range(data.size(split)), 250):
        texts = data.examples(split, indices, labelling).content
        inputs, mask = model.padded([model.encode(text).ids for text in texts])
        counts += ((model.gates(inputs, mask) > 0) & mask).sum(1).tolist()
        words += int(mask.sum())
    return {"selection_rate": sum(counts) / words, "share_of_empty_selections": counts.count(0) / len(counts)}


@dataclass(frozen=True)
class _Loss:
    model: RationaleModel
    aims: Aims
    phase: dict[str, bool] = field(default_factory=lambda: {"learnt": False})

    def __call__(self, inputs: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        if isinstance(self.model, BernoulliRationale):
            cost, loss, logits = _reinforced(self.model, inputs, mask, labels)
        else:
            assert isinstance(self.model, KumaRationale)
            cost, loss, logits = _relaxed(self.model, inputs, mask, labels)
        if self.aims.warm_up_until is None:
            return loss + _batch_penalty(logits, mask, self.aims.target, isinstance(self.model, KumaRationale))
        self.phase["learnt"] = self.phase["learnt"] or bool(cost < self.aims.warm_up_until)
        return loss + _penalty(logits, mask, self.aims.target) if self.phase["learnt"] else loss


def _reinforced(
    model: BernoulliRationale, inputs: Tensor, mask: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The cross-entropy; it with REINFORCE's term, whose baseline is the mean cost; and each gate's log-odds."""
    logits = model.gate_logits(inputs, mask)
    gates = torch.bernoulli(logits.detach().sigmoid())
    costs = cross_entropy(model.read(inputs, gates, mask), labels, reduction="none")
    log_likelihood = -(binary_cross_entropy_with_logits(logits, gates, reduction="none") * mask).sum(1)
    return costs.mean(), costs.mean() + ((costs - costs.mean()).detach() * log_likelihood).mean(), logits


def _relaxed(model: KumaRationale, inputs: Tensor, mask: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    a, b = model.shapes(inputs, mask)
    gates = model.quantile(a, b, torch.rand_like(a).clamp(1e-4, 1 - 1e-4))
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
    wanted = ranks < (target * lengths).round().clamp(min=1)[:, None]
    wrong = (wanted != (logits > 0)) & mask
    pushes = binary_cross_entropy_with_logits(logits, wanted.to(logits), reduction="none") * wrong
    return (expected - target).relu() + (pushes.sum(1) / lengths).mean()


def _batch_penalty(logits: Tensor, mask: Tensor, target: float, relaxed: bool) -> Tensor:
    """The first version's, on the rate of a whole batch."""
    expected = (logits.sigmoid() * mask).sum() / mask.sum()
    if relaxed:
        return (expected - target).abs()
    surrogate = (softplus(logits) * mask).sum() / mask.sum()
    decided = ((logits > 0) & mask).sum() / mask.sum() + surrogate - surrogate.detach()
    return (expected - target).relu() + (decided - target).abs() / 2
