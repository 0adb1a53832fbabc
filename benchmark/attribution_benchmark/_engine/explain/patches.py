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
    before = _snapshot()
    default_type = torch.get_default_dtype()
    hooks = {name: dict(value) for name, value in vars(nn.modules.module).items() if _holds_global_hooks(name, value)}
    if id(method) in _made_by:
        _, earlier_patches = _made_by[id(method)]
        _apply(earlier_patches)
    try:
        yield
    finally:
        after = _snapshot()
        changed = _patched_places(before, after)
        if changed:
            # The method is kept too, so that its id cannot be reused.
            _made_by[id(method)] = method, {place: after[place] for place in changed}
        _apply({place: before.get(place, _ABSENT) for place in changed})
        torch.set_default_dtype(default_type)
        for name, kept in hooks.items():
            getattr(nn.modules.module, name).clear()
            getattr(nn.modules.module, name).update(kept)


def _patched_places(before: Patches, after: Patches) -> list[tuple[Any, str]]:
    known_owners = {owner for owner, _ in before}
    changed = []
    for place, value in after.items():
        owner, _ = place
        if place in before:
            if before[place] is not value:
                changed.append(place)
        elif isinstance(owner, type) and owner in known_owners:
            # A module gains attributes as torch loads its parts, and a class only by a patch.
            changed.append(place)
    return changed


def _snapshot() -> Patches:
    """Return the callable attributes of torch's main namespaces, and of every subclass of `nn.Module`."""
    owners: list[Any] = [torch, torch.Tensor, torch.autograd, nn, nn.functional]
    pending: list[type] = [nn.Module]
    while pending:
        module_class = pending.pop()
        owners.append(module_class)
        pending += module_class.__subclasses__()
    snapshot: Patches = {}
    for owner in owners:
        for name, value in vars(owner).items():
            if callable(value):
                snapshot[owner, name] = value
    return snapshot


def _apply(patches: Patches) -> None:
    for (owner, name), value in patches.items():
        if value is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, value)


def _holds_global_hooks(name: str, value: object) -> bool:
    return name.startswith("_global_") and isinstance(value, dict)
