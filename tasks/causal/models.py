"""An MLP with a feature branch and a head for each of A and B."""

import numpy as np
import torch
from torch import Tensor, nn

from .data import CausalTable, Rows


class FromPolar(nn.Module):
    """A fixed, differentiable first layer, from standardised and shuffled (angle, radius) back to (x1, x2)."""

    def __init__(self, table: CausalTable) -> None:
        super().__init__()
        self.columns, self.mean, self.std = (np.argsort(table.order).tolist(), table.mean.tolist(), table.std.tolist())

    def forward(self, inputs: Tensor) -> Tensor:
        ordered = inputs[:, self.columns]
        angle, radius = (ordered[:, column] * self.std[column] + self.mean[column] for column in (0, 1))
        return torch.cat([torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), ordered[:, 2:]], dim=1)


class TwoBranches(nn.Module):
    """`forward` gives the logits of A."""

    def __init__(self, table: CausalTable, depth: int, width: int) -> None:
        super().__init__()
        self.first = FromPolar(table) if table.polar else nn.Identity()
        sizes = [len(table.order), *[width] * (depth - 1)]
        self.branches = nn.ModuleList(
            nn.Sequential(*(layer for size in sizes for layer in (nn.Linear(size, width), nn.ReLU()))) for _ in "AB"
        )
        self.heads = nn.ModuleList(nn.Linear(width, 2) for _ in "AB")

    def forward(self, inputs: Tensor) -> Tensor:
        return self.heads[0](self.branches[0](self.first(inputs)))

    def as_inputs(self, rows: Rows) -> Tensor:
        return torch.tensor(rows.features, device=next(self.parameters()).device)
