"""Knowing a user's model again, when no file or commit says which it is."""

import hashlib
import inspect
from collections.abc import Iterable
from contextlib import suppress

import torch
from torch import Tensor, nn


@torch.enable_grad()
def fingerprint_of(model: nn.Module, inputs: Tensor) -> str:
    """Return a digest of a model's weights, its code where readable, and its logits and gradients on `inputs`."""
    inputs = inputs.detach().clone().requires_grad_()
    logits = model(inputs)
    if logits.requires_grad:
        (gradients,) = torch.autograd.grad(logits[:, 0].sum(), inputs, materialize_grads=True)
    else:
        gradients = inputs  # the model has no gradients, so the inputs take their place in the digest
    return fingerprint_with(model, [logits, gradients])


def fingerprint_with(model: nn.Module, outputs: Iterable[Tensor]) -> str:
    """Digest a model's weights, its code where that can be read, and some things that it has computed."""
    digest = hashlib.sha256(f"{weights_digest(model)}{model!r}".encode())
    for kind in dict.fromkeys(type(module) for module in model.modules()):
        with suppress(OSError, TypeError):  # a class from a notebook has no file
            digest.update(inspect.getsource(kind).encode())
    for values in outputs:
        digest.update(_as_bytes(values))
    return digest.hexdigest()


def weights_digest(model: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, values in model.state_dict().items():
        digest.update(name.encode())
        if isinstance(values, Tensor):
            digest.update(_as_bytes(values))
    return digest.hexdigest()


def _as_bytes(values: Tensor) -> bytes:
    return values.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
