"""The small models of tables and series, and a user's own."""

from pathlib import Path

from torch import Tensor, nn

from attribution_benchmark.protocol import OwnCode

from ..examining import Adapted, adaptation_for, call_plainly, probe_inputs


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


def own_network(factory: str, shape: tuple[int, ...], classes: int) -> nn.Module:
    code = OwnCode(factory)
    network = code.call(code.load(), classes, shape[-1])
    return Adapted(
        network, classes, adaptation_for(Path(factory).name, network, probe_inputs(*shape), classes, call_plainly)
    )
