"""Knowing a user's model again, when no file or commit says which it is."""

import hashlib
import inspect
from collections.abc import Iterable
from contextlib import suppress

import torch
from torch import Tensor, nn


@torch.enable_grad()
def fingerprint_of(model: nn.Module, inputs: Tensor) -> str:
    """Of its weights, its code where that can be read, and its logits and gradients on some inputs."""
    inputs = inputs.detach().clone().requires_grad_()
    logits = model(inputs)
    (gradients,) = (
        torch.autograd.grad(logits[:, 0].sum(), inputs, materialize_grads=True) if logits.requires_grad else (inputs,)
    )
    return fingerprint_with(model, [logits, gradients])


def fingerprint_with(model: nn.Module, outputs: Iterable[Tensor]) -> str:
    """Digest a model's weights, its code where that can be read, and some things that it has computed."""
    found = hashlib.sha256(f"{weights_digest(model)}{model!r}".encode())
    for kind in dict.fromkeys(type(module) for module in model.modules()):
        with suppress(OSError, TypeError):  # a class from a notebook has no file
            found.update(inspect.getsource(kind).encode())
    for values in outputs:
        found.update(_as_bytes(values))
    return found.hexdigest()


def weights_digest(model: nn.Module) -> str:
    found = hashlib.sha256()
    for name, values in model.state_dict().items():
        found.update(name.encode() + (_as_bytes(values) if isinstance(values, Tensor) else b""))
    return found.hexdigest()


def _as_bytes(values: Tensor) -> bytes:
    return values.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
