"""Loading weights from the files that people have them in."""

import pickle
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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
_BOOKKEEPING = ("num_batches_tracked", "n_averaged", "position_ids")
"""Tensors that are not learnt, and that libraries store in some versions only."""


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


def tensor_names(path: Path) -> set[str]:
    names: set[str] = set()
    for _, weights in _state_dicts(_read(path), ""):
        names.update(weights)
    return names


@dataclass(frozen=True)
class _Candidate:
    """A set of weights in a checkpoint: the tensors of one state dict whose names begin with one prefix."""

    key: str
    prefix: str
    stored: Weights
    """The whole state dict."""
    fitting: Weights
    """Those that have the name and the shape of one of the model's tensors, by that name."""

    @property
    def place(self) -> str:
        return f"{self.key}.{self.prefix}".strip(".")


def load_starting_weights(network: nn.Module, path: Path) -> None:
    """Load a checkpoint that is to be fine-tuned. Everything must fit but the last layer."""
    expected = network.state_dict()
    head = _layer_of(next(reversed(expected)))
    needed = [name for name in expected if _layer_of(name) != head and not _is_bookkeeping(name)]
    complete = _complete_candidates(path, expected, needed)
    usual = [candidate for candidate in complete if candidate.key.rpartition(".")[2] in _USUAL_KEYS]
    choices = usual or complete
    if len(choices) > 1:
        raise BenchmarkError(
            f"{path} holds several sets of weights that fit the model: {_places(choices)}. Save one by itself."
        )
    network.load_state_dict(choices[0].fitting, strict=False)


def load_exactly(network: nn.Module, path: Path, place: str | None = None) -> str:
    """Load a checkpoint that has no missing and no leftover tensors. Return a sentence that says what was loaded.

    `place` is the key, the prefix or both under which the weights are stored. It chooses between several sets.
    """
    expected = network.state_dict()
    needed = [name for name in expected if not _is_bookkeeping(name)]
    complete = _complete_candidates(path, expected, needed)
    if place is None:
        chosen = complete[0]
        if not all(_same_weights(chosen, other) for other in complete[1:]):
            raise BenchmarkError(
                f"{path} holds several sets of weights that fit the model: {_places(complete)}. Choose the one that "
                f'you deploy after the model\'s name, as in [weights_key="{complete[-1].place}"].'
            )
    else:
        named = [candidate for candidate in complete if candidate.place == place]
        if not named:
            raise BenchmarkError(f"model.weights_key: the weights in {path} that fit are under {_places(complete)}.")
        chosen = named[0]

    used: set[str] = set()
    for candidate in complete:
        if candidate.key == chosen.key:
            used.update(candidate.prefix + name for name in candidate.fitting)
    leftover = [name for name in chosen.stored if name not in used and not _is_bookkeeping(name)]
    inside = [name for name in leftover if name.startswith(chosen.prefix)]
    if inside:
        raise BenchmarkError(
            f"{path} does not fit the model, which has no parameter for {len(inside)} of its tensors, such as "
            f"{_shown(inside, chosen.stored)}. Name the model that it was saved from."
        )
    if leftover and place is None:
        raise BenchmarkError(
            f"{path} holds the model under {chosen.place!r}, and {len(leftover)} other tensors beside it, such as "
            f"{_shown(leftover, chosen.stored)}. If they take part in a prediction, give a factory that builds the "
            f'whole model. If not, write [weights_key="{chosen.place}"] after the model\'s name.'
        )
    network.load_state_dict(chosen.fitting, strict=False)
    under = f" under {chosen.place!r}" if chosen.place else ""
    return f"Weights: the checkpoint's {len(chosen.fitting)} tensors{under}, with none missing or left over."


def _complete_candidates(path: Path, expected: Weights, needed: list[str]) -> list[_Candidate]:
    """Return the sets of weights that hold every needed tensor. Raise if there is none."""
    for name, value in expected.items():
        if not isinstance(value, Tensor):
            raise BenchmarkError(
                f"The model's state has {name}, which is not a tensor. Let its factory load {path.name}."
            )
    candidates = []
    for key, stored in _state_dicts(_read(path), ""):
        for prefix in _prefixes(stored, expected):
            candidates.append(_Candidate(key, prefix, stored, _fitting(stored, prefix, expected)))
    if not candidates:
        raise BenchmarkError(f"{path} holds no tensors under names. Save the model's state_dict().")

    def missing_from(candidate: _Candidate) -> list[str]:
        # Tied weights share their memory, and safetensors files store them once.
        addresses = {expected[name].data_ptr() for name in candidate.fitting}
        return [name for name in needed or expected if expected[name].data_ptr() not in addresses]

    complete = [candidate for candidate in candidates if candidate.fitting and not (needed and missing_from(candidate))]
    if complete:
        return complete
    best = max(candidates, key=lambda candidate: len(candidate.fitting))
    missing = missing_from(best)
    raise BenchmarkError(
        f"{path} does not fit the model: {len(missing)} of the model's tensors are missing or of another shape, "
        f"such as {_shown(missing, expected)}. The file has {_shown(list(best.stored), best.stored)}. "
        "Name the model that it was saved from."
    )


def _is_bookkeeping(name: str) -> bool:
    return name.rpartition(".")[2] in _BOOKKEEPING


def _same_weights(first: _Candidate, second: _Candidate) -> bool:
    shared = first.fitting.keys() & second.fitting.keys()
    return all(torch.equal(first.fitting[name], second.fitting[name]) for name in shared)


def _places(candidates: list[_Candidate]) -> str:
    return " and ".join(repr(candidate.place) for candidate in candidates[:4])


def _is_torchscript(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("/constants.pkl") for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def _read(path: Path) -> Any:
    """Read a checkpoint. A pickle is opened only if the user names that very file, and then only for its tensors."""
    if _is_torchscript(path):
        raise BenchmarkError(
            f"{path} is a TorchScript program, and not a checkpoint. Save its weights with "
            f'torch.save(torch.jit.load("{path.name}").state_dict(), "weights.pt"), and give those with a factory that '
            "builds the original torch.nn.Module."
        )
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
                f"{path} is not a valid PyTorch checkpoint: {str(error).partition('. ')[0]}"
            ) from error
    files = [path] if path.is_file() else sorted(path.glob("*.safetensors"))
    tensors: dict[str, Tensor] = {}
    try:
        for file in files:
            shard = safetensors.torch.load_file(file)
            if shard.keys() & tensors.keys():
                names = " and ".join(file.name for file in files[:4])
                raise BenchmarkError(f"{path} holds several sets of weights: {names}. Give one of those files.")
            tensors.update(shard)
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
