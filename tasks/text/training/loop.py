"""The training loop of the text recipes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attribution_benchmark.models import Training, chunks

from ...batch_norm import refresh_statistics
from ...stopping import Stopping, train_epochs
from ..data.modified import ModifiedTexts
from ..models.classifier import TextClassifier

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
