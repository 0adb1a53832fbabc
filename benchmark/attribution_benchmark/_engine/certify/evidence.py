"""The truth's stage: examining models in full, or spot-checking the evidence that ships with them."""

from collections.abc import Sequence

import numpy as np
from torch import nn

from ..._base.errors import BenchmarkError
from ..._contracts.examples import ModifiedData
from ..._contracts.task import Trial, truth_of
from ..._contracts.truth import Evidence, TrialModel
from ..._store.entries import FirstOutputs, ShippedTruth
from ..devices import full_precision
from ..train.training import own_part

SPOT_INPUTS = 16
TOLERANCE = 0.15
"""The largest allowed mean gap between the logits here and those shipped, as a share of their mean size."""


def trial_model(trial: Trial, whole: nn.Module) -> TrialModel:
    return TrialModel(
        recipe=trial.recipe,
        module=own_part(trial, whole),
        whole=whole,
        labelling=trial.labelling,
        bar=trial.bar,
        natural_accuracy=trial.data.natural_accuracy(trial.labelling),
    )


def establish(trial: Trial, data: ModifiedData, twins: Sequence[TrialModel]) -> tuple[Evidence, ...]:
    """Examine the models in full, and return the evidence for each. `trial` is one of the twins.

    The very weights that are explained are examined, at the same precision.
    """
    truth = truth_of(trial)
    with full_precision():
        evidence = tuple(truth.establish(data, twins))
    if len(evidence) != len(twins) or len({(twin.inputs, twin.units) for twin in evidence}) > 1:
        raise BenchmarkError(f"{type(truth).__name__} must give evidence for each twin, on the same inputs and units.")
    return evidence


def to_ship(evidence: tuple[Evidence, ...], data: ModifiedData, twins: Sequence[TrialModel]) -> ShippedTruth:
    return ShippedTruth(evidence=evidence, outputs=tuple(_first_outputs(twin, data) for twin in twins))


def mismatch(trial: Trial, shipped: ShippedTruth, data: ModifiedData, twins: Sequence[TrialModel]) -> str | None:
    """Return why shipped evidence may not hold on this machine or this copy of the data, or None if it holds."""
    for twin, theirs in zip(twins, shipped.outputs, strict=True):
        ours = _first_outputs(twin, data)
        if ours.labels != theirs.labels:
            return "its first inputs have other labels here"
        gap = np.abs(np.subtract(ours.logits, theirs.logits)).mean() / np.abs(theirs.logits).mean()
        if not gap <= TOLERANCE:
            return f"its logits here are {gap:.0%} off, and {TOLERANCE:.0%} is allowed"
    with full_precision():
        return truth_of(trial).doubt(data, twins, shipped.evidence)


def _first_outputs(twin: TrialModel, data: ModifiedData) -> FirstOutputs:
    """Return the labels and logits of the first test inputs.

    Logits are centred, since only their differences decide anything.
    """
    examples = data.examples("test", range(min(SPOT_INPUTS, data.size("test"))), twin.labelling)
    with full_precision():
        logits = twin.logits(examples).cpu().double()
    centred = (logits - logits.mean(1, keepdim=True)).numpy().round(3)
    return FirstOutputs(labels=tuple(examples.labels), logits=centred.tolist())
