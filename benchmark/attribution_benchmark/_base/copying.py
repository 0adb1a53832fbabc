"""Copying a user's model."""

import copy
from typing import Any, TypeVar

from torch import nn

Module = TypeVar("Module", bound="nn.Module")


def copy_model(model: Module) -> Module:
    """Make a deep copy, even of a model that keeps activations of its last pass, which `copy.deepcopy` refuses."""
    # deepcopy takes a memo of finished copies. It gets a detached clone of each tensor that is part of a graph.
    copies: dict[int, Any] = {}
    unseen: list[Any] = [vars(module) for module in model.modules()]
    seen: set[int] = set()
    while unseen:
        value = unseen.pop()
        if isinstance(value, dict | list | tuple) and id(value) not in seen:
            seen.add(id(value))
            unseen.extend(value.values() if isinstance(value, dict) else value)
        elif getattr(value, "grad_fn", None) is not None:
            copies[id(value)] = value.detach().clone()
    return copy.deepcopy(model, copies)
