"""The small models of tables and series, a user's own, and their training loop."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from attribution_benchmark.models import Training
from attribution_benchmark.protocol import OwnCode

from ..shared.networks import Adapted, adaptation_for, call_plainly, probe_inputs
from ..shared.training import refresh_statistics
from .data import ModifiedArrays


def perceptron(features: int, hidden: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, classes)
    )


class Convolutions(nn.Module):
    """Reads a series (B, T, F) along its time axis."""

    def __init__(self, channels: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv1d(channels, hidden, 7, padding=3, padding_mode="replicate"),
            nn.ReLU(),
            nn.Conv1d(hidden, hidden, 7, stride=2, padding=3),
            nn.ReLU(),
            nn.Conv1d(hidden, hidden, 5, stride=2, padding=2),
            nn.ReLU(),
        )
        self.head = nn.Linear(hidden, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs.mT).mean(2))


def own_model(factory: str, data: ModifiedArrays, labelling: int) -> nn.Module:
    code, shape, classes = OwnCode(factory), data.shape, data.classes(labelling)
    network = code.call(code.load(), classes, shape[-1])
    if hasattr(network, "get_params") and not isinstance(network, nn.Module):
        from .estimators import Estimator

        return Estimator(Path(factory).name, network, data, labelling)
    return Adapted(
        network, classes, adaptation_for(Path(factory).name, network, probe_inputs(*shape), classes, call_plainly)
    )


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
