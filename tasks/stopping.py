"""Training by epochs: when to stop, and which epoch to keep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import bdtrc
from torch import nn

from attribution_benchmark.models import Training

_LEVEL = 0.01


@dataclass(frozen=True)
class Stopping:
    epochs: int
    above: float
    """The validation accuracy to pass."""
    bar: float
    """The certificate's. The validation inputs must show it to be cleared, with room for their sampling error."""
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
        accuracy, lacking = training.validate(), shortfall()
        training.report(f"epoch {epoch + 1}, validation accuracy {accuracy:.1%}" + (f"; {lacking}" if lacking else ""))
        if stopping.is_enough(accuracy) and not lacking:
            return
        merit = [accuracy >= stopping.bar and not lacking, accuracy]
        if not best or merit >= best["merit"]:
            best.update(merit=merit, weights={name: each.clone() for name, each in model.state_dict().items()})
    model.load_state_dict(best["weights"])
