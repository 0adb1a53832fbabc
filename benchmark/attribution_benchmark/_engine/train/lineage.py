"""Identifying a model by what users' code produces for it: the data, the initial weights and the first logits.

Its source is in the model's key already. This catches what the source does not show, such as a file that it reads.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args

import joblib
import numpy as np
import torch
from torch import Tensor, nn

from ..._contracts.examples import ModifiedData, Split, chunks
from ..._contracts.task import Trial, trained_labelling
from ..._store.entries import Lineage
from ..devices import full_precision, seeded
from .training import as_built, own_part

_BATCH = 64
_FIRST_INPUTS = 4
_CPU = torch.device("cpu")


def lineage_of(trial: Trial, data: ModifiedData) -> Lineage:
    hasher = hashlib.sha256()
    for split in get_args(Split):
        for indices in chunks(range(data.size(split)), _BATCH):
            examples = data.examples(split, indices, trained_labelling(trial))
            _add(hasher, [getattr(examples, field.name) for field in fields(examples)])

    whole = as_built(trial, data, _CPU)
    # The description has settings that are no weights, such as a rate of dropout.
    _add(hasher, [whole.state_dict(), [module.extra_repr() for module in whole.modules()]])
    return Lineage(digest=hasher.hexdigest(), logits=_first_logits(trial, data, own_part(trial, whole)))


def _first_logits(trial: Trial, data: ModifiedData, model: nn.Module) -> tuple[float, ...]:
    """Return the logits of the first training inputs.

    The model runs in both modes, since some of its code may run only in training.
    """
    examples = data.examples("train", range(min(_FIRST_INPUTS, data.size("train"))), trial.labelling)
    logits = []
    for training in (False, True):
        with seeded(0, _CPU), torch.no_grad(), full_precision():
            logits.append(trial.recipe.logits(model.train(training), examples).flatten())
    return tuple(torch.cat(logits).nan_to_num().tolist())


def _add(hasher: Any, value: Any) -> None:
    """Add a value to a hash. Pickling a tensor would bring in its address."""
    if isinstance(value, Tensor):
        value = value.detach().cpu().to_dense()
        if value.dtype == torch.bfloat16:  # NumPy has no such type
            value = value.float()
        value = value.numpy()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        hasher.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
    elif isinstance(value, Mapping):
        _add(hasher, list(value.items()))
    elif isinstance(value, list | tuple):
        hasher.update(b"[%d" % len(value))
        for member in value:
            _add(hasher, member)
    elif value is None or isinstance(value, str | int | float):
        hasher.update(ascii(value).encode())
    else:
        hasher.update(joblib.hash(value).encode())
