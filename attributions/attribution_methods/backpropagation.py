"""Methods that change how gradients pass through ReLUs. Captum passes over other non-linearities silently."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from captum.attr import DeepLift, GuidedBackprop
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import in_quick_layout


@benchmark.method(version=1, requires="relu-only", citation="Shrikumar, Greenside and Kundaje (2017)")
def deeplift(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """The logit's difference from the baseline's, passed back by the rescale rule."""
    together = max(context.batch_size // 2, 1)  # each input's baseline passes with it
    input_batches = in_quick_layout(model, inputs).split(together)
    baseline_batches = in_quick_layout(model, context.baseline).split(together)
    maps = []
    with _without_hook_notices():
        for batch, baselines, classes in zip(input_batches, baseline_batches, target.split(together), strict=True):
            maps.append(DeepLift(model).attribute(batch.requires_grad_(), baselines=baselines, target=classes))
    return torch.cat(maps)


@benchmark.method(version=1, requires="relu-only", citation="Springenberg, Dosovitskiy, Brox and Riedmiller (2015)")
def guided_backprop(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """The gradient, with its negative part dropped at every ReLU."""
    with _without_hook_notices():
        return GuidedBackprop(model).attribute(in_quick_layout(model, inputs).requires_grad_(), target=target)


@contextmanager
def _without_hook_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Setting (forward, )?backward hooks")
        yield
