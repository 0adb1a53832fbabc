"""A picture of where a model predicts A."""

import torch
from matplotlib.figure import Figure
from torch import nn

from attribution_benchmark.data import Illustration

from .data import CausalTable

_COLOURS = ("#0072b2", "#d55e00")
_POINTS = 600


@torch.no_grad()
def decision_boundary(model: nn.Module, table: CausalTable) -> Illustration:
    sample = table.rows("test").sample
    reach = 1.05 * float(abs(sample.x).max())
    axis = torch.linspace(-reach, reach, 200)
    grid = torch.cartesian_prod(axis, axis).to(next(model.parameters()).device)
    margin = model(grid).diff(dim=1).reshape(200, 200).T.cpu()

    figure = Figure(figsize=(2.6, 2.6), layout="constrained")
    axes = figure.subplots()
    axes.contourf(axis, axis, margin, levels=[-1e9, 0, 1e9], colors=_COLOURS, alpha=0.2)
    axes.scatter(sample.x[:_POINTS, 0], sample.x[:_POINTS, 1], c=[_COLOURS[a] for a in sample.a[:_POINTS]], s=2)
    axes.set(xlabel="X1", ylabel="X2", aspect="equal")
    return Illustration.of_figures(figure)
