"""What training loops share: when to stop, which epoch to keep, the precision, and fresh batch-norm statistics.

Running averages lag behind training. After few or large steps, a model that has learnt can then be at chance in
eval mode.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from scipy.special import bdtrc
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from attribution_benchmark.models import Training

_LEVEL = 0.01


@dataclass(frozen=True)
class Stopping:
    epochs: int
    above: float
    """The validation accuracy to pass."""
    bar: float
    """The certificate's bar. The validation inputs must show it to be cleared, with room for their sampling error."""
    validation_size: int

    def is_enough(self, accuracy: float) -> bool:
        correct = round(accuracy * self.validation_size)
        # A small split can do no better than to be all right.
        cleared = accuracy == 1 or bdtrc(correct - 1, self.validation_size, self.bar) < _LEVEL
        return accuracy > self.above and bool(cleared)


def train_epochs(
    model: nn.Module,
    training: Training,
    stopping: Stopping,
    one_epoch: Callable[[], None],
    state: Sequence[Any],
    shortfall: Callable[[], str | None] = lambda: None,
) -> None:
    """Run `one_epoch` until the model is good enough. If it never is, the best epoch's weights are kept.

    `state` is what `one_epoch` changes beside the model. `shortfall` names any aim, other than accuracy, that the
    model does not meet yet.
    """
    best: dict[str, Any] = {}
    for epoch in training.resumable(stopping.epochs, best, *state):
        model.train()
        one_epoch()
        model.eval()
        accuracy = training.validate()
        lacking = shortfall()
        status = f"epoch {epoch + 1}, validation accuracy {accuracy:.1%}"
        if lacking:
            status += f"; {lacking}"
        training.report(status)
        if stopping.is_enough(accuracy) and not lacking:
            return
        merit = [accuracy >= stopping.bar and not lacking, accuracy]
        if not best or merit >= best["merit"]:
            weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            best.update(merit=merit, weights=weights)
    model.load_state_dict(best["weights"])


def suits_bfloat16(device: torch.device, *, large: bool) -> bool:
    """Return whether to train in bfloat16 on this device.

    torch accepts it on other hardware too, where cuDNN refuses the convolutions, and a CPU emulates them slowly.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return large and device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


_INPUTS = 512


@torch.no_grad()
def refresh_statistics(model: nn.Module, size: int, batch: int, run: Callable[[Sequence[int]], object]) -> None:
    """Average the batch-norm statistics afresh.

    `run` passes some of the `size` training inputs through the model, in training mode. torch's `update_bn` would
    leave dropout on, and wipe the layers that a user's model keeps frozen.
    """
    layers = [module for module in model.modules() if isinstance(module, _BatchNorm) and module.training]
    momenta = {layer: layer.momentum for layer in layers if layer.track_running_stats}
    if not momenta:
        return
    model.eval()
    for layer in momenta:
        layer.train().reset_running_stats()
        layer.momentum = None  # a plain average over the batches
    count = min(size, _INPUTS)
    pieces = max(count // batch, 1)  # of one size, since each has the same weight
    for piece in range(pieces):
        run(range(piece, count, pieces))
    for layer, momentum in momenta.items():
        layer.momentum = momentum
    model.train()
