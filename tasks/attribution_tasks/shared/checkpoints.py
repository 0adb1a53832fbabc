"""Starting weights, in the files that people have them in."""

import pickle
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError

Weights = Mapping[str, Tensor]
_TORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin", ".tar")
_USUAL_KEYS = ("state_dict", "model_state_dict", "model", "model_state", "net", "weights")


def classes_in(network: nn.Module, path: Path) -> int | None:
    """Return the number of outputs that the checkpoint has in the place of the network's last layer."""
    last_name = next(reversed(network.state_dict()), "")
    head = _layer_of(last_name)
    for _, weights in _state_dicts(_read(path), ""):
        for name, value in weights.items():
            if f".{name}".endswith(f".{head}.weight"):
                return len(value)
    return None


def _layer_of(tensor_name: str) -> str:
    return tensor_name.rpartition(".")[0]


def load_checkpoint(network: nn.Module, path: Path, *, with_head: bool = False) -> None:
    """Load a checkpoint's weights into the network.

    Everything must fit but the last layer, which may be for other classes unless it is wanted too.
    """
    expected = network.state_dict()
    head = None if with_head else _layer_of(next(reversed(expected)))
    needed = [name for name in expected if _layer_of(name) != head and "num_batches_tracked" not in name]
    stored = dict(_state_dicts(_read(path), ""))
    if not stored:
        raise BenchmarkError(f"{path} holds no tensors under names. Save the model's state_dict().")

    # The tensors that fit, for each state dict in the file and each prefix that its names may have.
    options = {}
    for key, weights in stored.items():
        for prefix in _prefixes(weights, expected):
            options[key, prefix] = _fitting(weights, prefix, expected)
    complete = {}
    under_usual_keys = {}
    for (key, prefix), fitting in options.items():
        if fitting and all(name in fitting for name in needed):
            complete[key, prefix] = fitting
            if key.rpartition(".")[2] in _USUAL_KEYS:
                under_usual_keys[key, prefix] = fitting

    choices = under_usual_keys or complete
    if len(choices) > 1:
        places = " and ".join(repr(_place_name(key, prefix)) for key, prefix in list(choices)[:3])
        raise BenchmarkError(f"{path} holds several sets of weights that fit the model: {places}. Save one by itself.")
    if not choices:
        (key, _), best = max(options.items(), key=lambda item: len(item[1]))
        missing = [name for name in needed or expected if name not in best]
        raise BenchmarkError(
            f"{path} does not fit the model: {len(missing)} of the model's tensors are missing or of another shape, "
            f"such as {_shown(missing, expected)}. The file has {_shown(list(stored[key]), stored[key])}. "
            "Name the model that it was saved from."
        )
    network.load_state_dict(next(iter(choices.values())), strict=False)


def _place_name(key: str, prefix: str) -> str:
    if key and prefix:
        return f"{key}.{prefix}"
    return key or prefix


def _read(path: Path) -> Any:
    """Read a checkpoint. A pickle is opened only if the user names that very file, and then only for its tensors."""
    if path.is_file() and path.suffix.lower() in _TORCH_SUFFIXES:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            refused = re.search(r"GLOBAL (\S+)", str(error))
            example = f" such as {refused[1]}" if refused else ""
            raise BenchmarkError(
                f"{path} is damaged, or holds Python objects{example}, which are not "
                "loaded because they can run code. Save only the tensors: torch.save(model.state_dict(), file)."
            ) from error
        except Exception as error:  # a damaged file raises many unrelated types
            raise BenchmarkError(
                f"{path} is not a whole PyTorch checkpoint: {str(error).partition('. ')[0]}"
            ) from error
    files = [path] if path.is_file() else sorted(path.glob("*.safetensors"))
    tensors: dict[str, Tensor] = {}
    try:
        for file in files:
            tensors.update(safetensors.torch.load_file(file))
    except safetensors.SafetensorError as error:
        raise BenchmarkError(f"{path} is not a safetensors file, and is not named .pt, .pth or .ckpt.") from error
    return tensors


def _state_dicts(content: Any, key: str, depth: int = 3) -> Iterator[tuple[str, Weights]]:
    """Yield each mapping of names to tensors in a checkpoint, with the keys that lead to it."""
    if not isinstance(content, Mapping) or not depth:
        return
    tensors = {name: value for name, value in content.items() if isinstance(name, str) and isinstance(value, Tensor)}
    if tensors:
        yield key, tensors
    for name, value in content.items():
        yield from _state_dicts(value, f"{key}.{name}".lstrip("."), depth - 1)


def _prefixes(weights: Weights, expected: Weights) -> list[str]:
    """Return what wrappers such as Lightning's or DataParallel put before the model's own first names."""
    first = next(iter(expected))
    prefixes = [name.removesuffix(first) for name in weights if f".{name}".endswith(f".{first}")]
    return prefixes or [""]


def _fitting(weights: Weights, prefix: str, expected: Weights) -> dict[str, Tensor]:
    """Return the stored tensors that have the name, after `prefix`, and the shape of one of the model's."""
    fitting = {}
    for name in expected:
        value = weights.get(prefix + name)
        if value is not None and value.shape == expected[name].shape:
            fitting[name] = value
    return fitting


def _shown(names: list[str], weights: Weights) -> str:
    return ", ".join(f"{name} {tuple(weights[name].shape)}" for name in names[:3])
