"""An MLP with a feature branch and a head for each of A and B, trained by ERM or ERM-Resampled."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from attribution_benchmark.models import Training

from .data import CausalTable, Rows


class FromPolar(nn.Module):
    """A fixed, differentiable first layer, from standardised and shuffled (angle, radius) back to (x1, x2)."""

    def __init__(self, table: CausalTable) -> None:
        super().__init__()
        self.columns = np.argsort(table.order).tolist()
        self.mean = table.mean.tolist()
        self.std = table.std.tolist()

    def forward(self, inputs: Tensor) -> Tensor:
        ordered = inputs[:, self.columns]
        angle = ordered[:, 0] * self.std[0] + self.mean[0]
        radius = ordered[:, 1] * self.std[1] + self.mean[1]
        cartesian = torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1)
        return torch.cat([cartesian, ordered[:, 2:]], dim=1)


def _branch(features: int, depth: int, width: int) -> nn.Sequential:
    layers = [nn.Linear(features, width), nn.ReLU()]
    for _ in range(depth - 1):
        layers += [nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*layers)


class TwoBranches(nn.Module):
    """A feature branch and a head for each of A and B. `forward` gives the logits of A."""

    def __init__(self, table: CausalTable, depth: int, width: int) -> None:
        super().__init__()
        self.first = FromPolar(table) if table.polar else nn.Identity()
        self.branches = nn.ModuleList(_branch(len(table.order), depth, width) for _ in "AB")
        self.heads = nn.ModuleList(nn.Linear(width, 2) for _ in "AB")

    def forward(self, inputs: Tensor) -> Tensor:
        return self.heads[0](self.branches[0](self.first(inputs)))

    def as_inputs(self, rows: Rows) -> Tensor:
        return torch.tensor(rows.features, device=next(self.parameters()).device)


def fit(
    model: TwoBranches, table: CausalTable, training: Training, *, steps: int, batch: int, rate: float, resampled: bool
) -> None:
    rows = table.rows("train")
    inputs = model.first(model.as_inputs(rows))
    labels = torch.tensor(np.stack([rows.sample.a, rows.sample.b]), device=inputs.device)
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    rng = np.random.default_rng(training.seed)
    for step, indices in enumerate(batches(rows.sample.observational, rng, steps, batch, resampled)):
        # The learning rate is constant, and then falls linearly over the last quarter of the steps.
        optimiser.param_groups[0]["lr"] = rate * min(1, 4 * (1 - step / steps))
        optimiser.zero_grad()
        chosen = torch.from_numpy(indices).to(inputs.device)
        logits = [head(branch(inputs[chosen])) for branch, head in zip(model.branches, model.heads, strict=True)]
        loss = cross_entropy(torch.cat(logits), labels[:, chosen].flatten())
        loss.backward()
        optimiser.step()
    training.advance(1)


def batches(
    observational: np.ndarray, rng: np.random.Generator, steps: int, batch: int, resampled: bool
) -> Iterator[np.ndarray]:
    """Yield each step's sample indices.

    ERM draws from all samples. ERM-Resampled draws from the observational and the interventional in turn.
    """
    kinds = (observational, ~observational) if resampled else (np.ones_like(observational),)
    pools = [kind.nonzero()[0] for kind in kinds if kind.any()]
    for step in range(steps):
        pool = pools[step % len(pools)]
        yield pool[rng.integers(len(pool), size=batch)]
