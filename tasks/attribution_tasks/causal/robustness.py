"""What is measured of a causal model beside its accuracy: its drop, its branches' dependence and its boundary."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from attribution_benchmark.data import Illustration

from .data import CausalTable, Rows
from .models import TwoBranches

_BLOCK_ENTRIES = 2**21
_SAMPLES_FOR_BANDWIDTH = 1000


def dependence(first: Tensor, second: Tensor, *, permutations: int = 20, seed: int = 0) -> tuple[float, float]:
    """Return NHSIC, and RoIS: NHSIC divided by its mean under permutations. The paper's smoothing delta is 0.

    Kernels are made a block of rows at a time, so memory grows with the samples, not with their square.
    Constant features depend on nothing: they give 0 and 1.
    """
    generator = torch.Generator().manual_seed(seed)
    everything = torch.arange(len(first))
    blocks = everything.split(max(_BLOCK_ENTRIES // len(first), 1))
    permuted = [torch.randperm(len(first), generator=generator) for _ in range(permutations)]
    orders = [everything, *permuted]
    first_kernel = _centred_kernel(first.detach().cpu().double(), blocks)
    second_kernel = _centred_kernel(second.detach().cpu().double(), blocks)
    joint = torch.zeros(len(orders), dtype=torch.float64)  # the kernels' inner product, under each order
    squared_norms = torch.zeros(2, dtype=torch.float64)
    for rows in blocks:
        block = first_kernel(rows, everything)
        joint += torch.stack([(block * second_kernel(order[rows], order)).sum() for order in orders])
        squared_norms += torch.stack([block.square().sum(), second_kernel(rows, everything).square().sum()])
    if squared_norms.min() < 1e-12:
        return 0.0, 1.0
    nhsic = float(joint[0] / squared_norms.prod().sqrt())
    rois = float(joint[0] / joint[1:].mean())
    return nhsic, rois


def _centred_kernel(features: Tensor, blocks: Sequence[Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    """Return a function that gives blocks of the centred Gaussian kernel, whose bandwidth is the median distance."""
    distances = torch.pdist(features[:_SAMPLES_FOR_BANDWIDTH])
    bandwidth = distances[distances > 0].median() if distances.any() else 1
    points = (features - features.mean(0)) / bandwidth
    halves = points.square().sum(1) / 2

    def kernel(rows: Tensor, columns: Tensor | slice) -> Tensor:
        # exp(-|x - y|^2 / 2), with the square expanded
        return (points[rows] @ points[columns].T).sub_(halves[rows, None]).sub_(halves[columns]).exp_()

    means = torch.cat([kernel(rows, slice(None)).mean(1) for rows in blocks])
    offsets = means - means.mean() / 2

    def centred(rows: Tensor, columns: Tensor) -> Tensor:
        return kernel(rows, columns).sub_(offsets[rows, None]).sub_(offsets[columns])

    return centred


_SAMPLES_FOR_DEPENDENCE = 500


@torch.no_grad()
def robustness(model: TwoBranches, table: CausalTable) -> dict[str, float]:
    """Measure A's relative drop in accuracy under intervention, and the dependence of the two branches there."""
    seen = table.rows("test", observational=True)
    shifted = table.rows("test", observational=False)
    before = _accuracy(model, seen)
    after = _accuracy(model, shifted)
    inputs = model.first(model.as_inputs(shifted)[:_SAMPLES_FOR_DEPENDENCE])
    nhsic, rois = dependence(model.branches[0](inputs), model.branches[1](inputs))
    return {"observational_accuracy": before, "drop": 1 - after / before, "nhsic": nhsic, "rois": rois}


def _accuracy(model: TwoBranches, rows: Rows) -> float:
    predicted = model(model.as_inputs(rows)).argmax(1).cpu().numpy()
    return float((predicted == rows.sample.a).mean())


_COLOURS = ("#0072b2", "#d55e00")
_POINTS = 600


@torch.no_grad()
def decision_boundary(model: nn.Module, table: CausalTable) -> Illustration:
    from matplotlib.figure import Figure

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
