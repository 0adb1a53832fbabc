"""Keeping one method's changes to torch from another's, where both run in the caller's own process."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

Patches = dict[tuple[Any, str], Any]
"""Values, by the class or module that holds each and its name there."""
_ABSENT = object()
_made_by: dict[int, tuple[object, Patches]] = {}


@contextmanager
def own_patches(method: object) -> Iterator[None]:
    """Undo what the method patches, and put it back when that method runs again, as it may patch only once."""
    before, default_type = _snapshot(), torch.get_default_dtype()
    hooks = {name: dict(value) for name, value in vars(nn.modules.module).items() if _holds_global_hooks(name, value)}
    _apply(_made_by.get(id(method), (method, {}))[1])
    try:
        yield
    finally:
        after = _snapshot()
        owners = {owner for owner, _ in before}
        # A module gains attributes as torch loads its parts, and a class only by a patch.
        changed = [
            (owner, name)
            for (owner, name), value in after.items()
            if before.get((owner, name), _ABSENT if isinstance(owner, type) and owner in owners else value) is not value
        ]
        if changed:
            _made_by[id(method)] = method, {place: after[place] for place in changed}
        _apply({place: before.get(place, _ABSENT) for place in changed})
        torch.set_default_dtype(default_type)
        for name, kept in hooks.items():
            getattr(nn.modules.module, name).clear()
            getattr(nn.modules.module, name).update(kept)


def _snapshot() -> Patches:
    owners: list[Any] = [torch, torch.Tensor, torch.autograd, nn, nn.functional]
    pending: list[type] = [nn.Module]
    while pending:
        owners.append(pending.pop())
        pending += owners[-1].__subclasses__()
    return {(owner, name): value for owner in owners for name, value in vars(owner).items() if callable(value)}


def _apply(patches: Patches) -> None:
    for (owner, name), value in patches.items():
        if value is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, value)


def _holds_global_hooks(name: str, value: object) -> bool:
    return name.startswith("_global_") and isinstance(value, dict)
