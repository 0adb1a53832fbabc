"""The training loop of the text recipes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from attribution_benchmark.models import Training, chunks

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


def fit(
    schedule: Schedule,
    model: TextClassifier,
    data: ModifiedTexts,
    training: Training,
    loss: Loss | None = None,
    also_done: Callable[[], bool] = lambda: True,
) -> None:
    """Adam, until an epoch ends with validation accuracy above the schedule's mark."""
    loss = loss or (lambda inputs, mask, labels: cross_entropy(model(inputs, mask), labels))
    examples = data.examples("train", range(data.size("train")), training.labelling)
    encoded = [model.encode(words).ids for words in examples.content]
    optimiser = torch.optim.Adam(model.parameters(), schedule.rate, weight_decay=schedule.weight_decay, fused=True)
    rng = np.random.default_rng(training.seed)
    for _ in range(schedule.epochs):
        model.train()
        for indices in chunks(rng.permutation(len(encoded)).tolist(), schedule.batch):
            inputs, mask = model.padded([encoded[index] for index in indices])
            optimiser.zero_grad()
            loss(
                inputs, mask, torch.tensor([examples.labels[index] for index in indices], device=mask.device)
            ).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), _GRADIENT_NORM)
            optimiser.step()
            training.advance(len(indices) / len(encoded) / schedule.epochs)
        model.eval()
        if training.validate() > schedule.stop_above and also_done():
            return
