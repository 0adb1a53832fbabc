"""Whether a shipped certificate holds on this machine, and on this copy of the data."""

import numpy as np
import torch
from torch import nn

from .._contracts.examples import ModifiedData
from .._contracts.task import Trial
from .._store.cache import Certification, ShippedCertification
from .runtime import full_precision

INPUTS = 16
TOLERANCE = 0.15
"""For the mean gap between the logits here and those shipped, as a share of their mean size."""


def to_ship(certification: Certification, trial: Trial, trained: nn.Module, data: ModifiedData) -> ShippedCertification:
    labels, logits = _first_outputs(trial, trained, data)
    return ShippedCertification(
        certification=certification.model_copy(update={"shipped": True}),
        labels=labels,
        logits=logits.round(3).tolist(),
    )


def mismatch(shipped: ShippedCertification, trial: Trial, trained: nn.Module, data: ModifiedData) -> str | None:
    labels, logits = _first_outputs(trial, trained, data)
    if labels != shipped.labels:
        return "its first inputs have other labels here"
    gap = np.abs(logits - shipped.logits).mean() / np.abs(shipped.logits).mean()
    return None if gap <= TOLERANCE else f"its logits here are {gap:.0%} off, and {TOLERANCE:.0%} is allowed"


def _first_outputs(trial: Trial, trained: nn.Module, data: ModifiedData) -> tuple[tuple[int, ...], np.ndarray]:
    """Logits are centred, since only their differences decide anything."""
    examples = data.examples("test", range(min(INPUTS, data.size("test"))), trial.labelling)
    with torch.no_grad(), full_precision():
        logits = trial.recipe.logits(trial.recipe.for_labelling(trained, trial.labelling), examples).cpu().double()
    return tuple(examples.labels), (logits - logits.mean(1, keepdim=True)).numpy()
