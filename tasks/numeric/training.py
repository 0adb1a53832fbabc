"""The training loop of tables and series."""

from collections.abc import Sequence

import torch
from torch import nn

from attribution_benchmark.models import Training

from ..batch_norm import refresh_statistics
from ..examining import Adapted
from .data import ModifiedArrays


def fit(model: nn.Module, data: ModifiedArrays, training: Training, *, steps: int, batch: int, rate: float) -> None:
    """AdamW for one cycle. Labels and edits are drawn afresh each step, so a small set cannot be learnt by heart."""
    optimiser = torch.optim.AdamW(model.train().parameters(), rate)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    device = next(model.parameters()).device
    for done in training.resumable(steps, optimiser, schedule):
        indices = torch.randperm(data.size("train"))[:batch].tolist()
        examples = data.examples("train", indices, training.labelling, version=done + 1)
        logits = model(torch.from_numpy(examples.content).to(device))
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, torch.tensor(examples.labels, device=device)).backward()
        optimiser.step()
        schedule.step()
        training.advance(1 / steps)

    def run(indices: Sequence[int]) -> None:
        model(torch.from_numpy(data.examples("train", indices, training.labelling).content).to(device))

    if isinstance(model, Adapted):  # the built-in models' averages keep up
        refresh_statistics(model, data.size("train"), batch, run)
