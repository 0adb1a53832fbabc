"""A user's choice of classifier: torchvision's, a `transformers` one, or their own factory's."""

import copy
from collections import Counter
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.protocol import OwnCode
from attribution_benchmark.tasks.hub import quiet_transformers


class Classifier(nn.Module):
    """Gives plain logits, whatever the network wraps them in."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        for module in network.modules():
            if getattr(module, "inplace", False):  # backward hooks fail on in-place operations
                module.inplace = False  # type: ignore[assignment]

    def forward(self, inputs: Tensor) -> Tensor:
        output = self.network(inputs)
        return getattr(output, "logits", output)


def build(name: str, classes: int, weights: Path | None, *, pretrained: bool) -> Classifier:
    code = OwnCode(name)
    family, _, member = name.partition(":")
    if family == "transformers":
        assert weights is not None
        return Classifier(_from_transformers(weights, classes, pretrained))
    if family == "torchvision":
        from torchvision import models

        if member not in (known := models.list_models(module=models)):
            raise BenchmarkError.unknown("torchvision classifier", member, known)
        network = models.get_model(member, weights=None, num_classes=classes)
    elif not isinstance(network := code.call(code.load(), classes), nn.Module):
        raise BenchmarkError(f"{name} must take the number of classes and return a torch.nn.Module.")
    if weights is not None:
        _load_checkpoint(network, weights)
    return Classifier(network)


def _from_transformers(folder: Path, classes: int, pretrained: bool) -> nn.Module:
    transformers = quiet_transformers()
    auto = transformers.AutoModelForImageClassification
    try:
        config = transformers.AutoConfig.from_pretrained(folder, num_labels=classes)
        if not pretrained:
            return auto.from_config(config)
        return auto.from_pretrained(
            folder, config=config, use_safetensors=True, ignore_mismatched_sizes=True, dtype=torch.float32
        )
    except (ImportError, OSError, ValueError) as error:
        raise BenchmarkError(f"{folder} does not hold a `transformers` image classifier: {error}") from error


def _load_checkpoint(network: nn.Module, path: Path) -> None:
    """Everything must fit but the last layer, which may be for other classes."""
    files = [path] if path.is_file() else sorted(path.glob("*.safetensors"))
    try:
        stored = {name: value for file in files for name, value in safetensors.torch.load_file(file).items()}
    except safetensors.SafetensorError as error:
        raise BenchmarkError(
            f"{path} is not a safetensors file. Pickles, such as .pt files, are not loaded."
        ) from error
    own = network.state_dict()
    fitting = {name: value for name, value in stored.items() if name in own and value.shape == own[name].shape}
    head = next(reversed(own)).rpartition(".")[0]
    missing = [n for n in own if n not in fitting and n.rpartition(".")[0] != head and "num_batches_tracked" not in n]
    if missing or not fitting:
        raise BenchmarkError(
            f"{path} does not fit the model: {len(missing)} tensors are missing, such as {missing[:3]}."
        )
    network.load_state_dict(fitting, strict=False)


@torch.no_grad()
def inspect_model(model: Classifier, name: str, side: int, classes: int) -> tuple[str | None, bool]:
    """The name of its last feature layer, if it has one, and whether ReLU-hooking methods are right on it."""
    model = copy.deepcopy(model).eval()
    inputs = torch.randn(2, 3, side, side, generator=torch.Generator().manual_seed(0))
    finished: list[tuple[str, nn.Module, bool]] = []

    def record(path: str) -> Any:
        def hook(module: nn.Module, arguments: Any, output: Any) -> None:
            finished.append((path, module, isinstance(output, Tensor) and output.ndim == 4 and output.shape[-2] > 1))

        return hook

    hooks = [module.register_forward_hook(record(path)) for path, module in model.named_modules()]
    logits = OwnCode(f"{name} at {side} px").call(model, inputs)
    if not isinstance(logits, Tensor) or logits.shape != (2, classes):
        raise BenchmarkError(f"{name} must map images (B, 3, {side}, {side}) to logits (B, {classes}).")
    for hook in hooks:
        hook.remove()
    # A vision transformer's only map is its patch embedding, at the very start.
    maps = [path for path, _, is_map in finished[len(finished) // 3 :] if is_map]
    uses = Counter(module for _, module, _ in finished if isinstance(module, nn.ReLU | nn.MaxPool2d))
    return maps[-1] if maps else None, max(uses.values(), default=1) == 1 and _is_otherwise_affine(model, inputs)


def _is_otherwise_affine(model: nn.Module, inputs: Tensor) -> bool:
    """Take out the ReLU and max-pooling modules. Any other non-linearity, even a function call, then shows."""
    for module in model.modules():
        if isinstance(module, nn.ReLU):
            module.register_forward_hook(lambda module, arguments, output: arguments[0])
        elif isinstance(module, nn.MaxPool2d):
            module.register_forward_hook(
                lambda module, arguments, output: nn.functional.interpolate(arguments[0], output.shape[2:])
            )
    first, second, middle = model.double()(torch.cat([inputs.double(), inputs.double().mean(0, keepdim=True)]))
    return bool(((first + second) / 2 - middle).abs().max() < 1e-7 * (first - second).abs().max())
