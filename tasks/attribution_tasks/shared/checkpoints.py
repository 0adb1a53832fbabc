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
    """The number of outputs that the checkpoint has in the place of the network's last layer."""
    head = next(reversed(network.state_dict()), "").rpartition(".")[0]
    stored = (each for _, weights in _state_dicts(_read(path), "") for each in weights.items())
    return next((len(value) for name, value in stored if f".{name}".endswith(f".{head}.weight")), None)


def load_checkpoint(network: nn.Module, path: Path, *, with_head: bool = False) -> None:
    """Everything must fit but the last layer, which may be for other classes unless it is wanted too."""
    own = network.state_dict()
    head = None if with_head else next(reversed(own)).rpartition(".")[0]
    needed = [name for name in own if name.rpartition(".")[0] != head and "num_batches_tracked" not in name]
    if not (stored := dict(_state_dicts(_read(path), ""))):
        raise BenchmarkError(f"{path} holds no tensors under names. Save the model's state_dict().")
    options = {
        (key, prefix): _fitting(weights, prefix, own)
        for key, weights in stored.items()
        for prefix in _prefixes(weights, own)
    }
    whole = {place: found for place, found in options.items() if found and all(name in found for name in needed)}
    usual = {place: found for place, found in whole.items() if place[0].rpartition(".")[2] in _USUAL_KEYS}
    if len(choices := usual or whole) > 1:
        places = " and ".join(repr(".".join(filter(None, place))) for place in list(choices)[:3])
        raise BenchmarkError(f"{path} holds several sets of weights that fit the model: {places}. Save one by itself.")
    if not choices:
        (key, _), best = max(options.items(), key=lambda item: len(item[1]))
        missing = [name for name in needed or own if name not in best]
        raise BenchmarkError(
            f"{path} does not fit the model: {len(missing)} of the model's tensors are missing or of another shape, "
            f"such as {_shown(missing, own)}. The file has {_shown(list(stored[key]), stored[key])}. "
            "Name the model that it was saved from."
        )
    network.load_state_dict(next(iter(choices.values())), strict=False)


def _read(path: Path) -> Any:
    """A pickle is opened only if the user names that very file, and then only for its tensors."""
    if path.is_file() and path.suffix.lower() in _TORCH_SUFFIXES:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            found = re.search(r"GLOBAL (\S+)", str(error))
            raise BenchmarkError(
                f"{path} is damaged, or holds Python objects{f' such as {found[1]}' if found else ''}, which are not "
                "loaded because they can run code. Save only the tensors: torch.save(model.state_dict(), file)."
            ) from error
        except Exception as error:  # a damaged file raises many unrelated types
            raise BenchmarkError(
                f"{path} is not a whole PyTorch checkpoint: {str(error).partition('. ')[0]}"
            ) from error
    files = [path] if path.is_file() else sorted(path.glob("*.safetensors"))
    try:
        return {name: value for file in files for name, value in safetensors.torch.load_file(file).items()}
    except safetensors.SafetensorError as error:
        raise BenchmarkError(f"{path} is not a safetensors file, and is not named .pt, .pth or .ckpt.") from error


def _state_dicts(content: Any, key: str, depth: int = 3) -> Iterator[tuple[str, Weights]]:
    """Each mapping of names to tensors in a checkpoint, with the keys that lead to it."""
    if isinstance(content, Mapping) and depth:
        if tensors := {
            name: each for name, each in content.items() if isinstance(name, str) and isinstance(each, Tensor)
        }:
            yield key, tensors
        for name, each in content.items():
            yield from _state_dicts(each, f"{key}.{name}".lstrip("."), depth - 1)


def _prefixes(weights: Weights, own: Weights) -> list[str]:
    """What wrappers such as Lightning's or DataParallel put before the model's own first names."""
    first = next(iter(own))
    return [name.removesuffix(first) for name in weights if f".{name}".endswith(f".{first}")] or [""]


def _fitting(weights: Weights, prefix: str, own: Weights) -> dict[str, Tensor]:
    found = {name: weights.get(prefix + name) for name in own}
    return {name: value for name, value in found.items() if value is not None and value.shape == own[name].shape}


def _shown(names: list[str], weights: Weights) -> str:
    return ", ".join(f"{name} {tuple(weights[name].shape)}" for name in names[:3])
