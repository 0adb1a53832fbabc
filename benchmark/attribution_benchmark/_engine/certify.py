"""The certificate: does a model's accuracy prove that it reads the region?"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy.special import bdtrc
from torch import nn

from .._contracts.examples import ModifiedData
from .._contracts.task import Trial
from .._contracts.truth import LEAST_CONFIRMED, SIGNIFICANCE, Certificate, out_of_limits
from .._store.cache import Certification
from .runtime import full_precision
from .train import predict


def certify_model(trial: Trial, trained: nn.Module, data: ModifiedData, weights: str) -> Certification:
    """Test the very weights that are explained, on inputs that played no part in training or stopping."""
    model = trial.recipe.for_labelling(trained, trial.labelling)
    with torch.no_grad(), full_precision():
        findings = trial.recipe.examine(trained, data, trial.labelling)
    labels: Sequence[int]
    predictions: Sequence[int]
    swapped: tuple[Sequence[int], Sequence[int]]
    if findings:
        labels, predictions = findings.labels, findings.predictions
        swapped = findings.swapped_labels, findings.swapped_predictions
    else:
        labels, predictions = predict(trial, model, data, "test")
        swapped = predict(trial, model, data, "test", swapped=True)
    measurements = {**trial.recipe.measure(model, data, trial.labelling), **(findings.measurements if findings else {})}
    certificate = certify(
        labels=labels,
        predictions=predictions,
        swapped_labels=swapped[0],
        swapped_predictions=swapped[1],
        natural_accuracy=trial.data.natural_accuracy(trial.labelling),
        bar=trial.bar,
        confirmed=len(findings.confirmed) / findings.candidates if findings else None,
        measurements=measurements,
        limits=trial.recipe.limits,
    )
    caveats = trial.recipe.caveats(certificate.accuracy or 0, measurements)
    return Certification(
        weights=weights,
        certificate=certificate.model_copy(update={"caveats": caveats}),
        labels=() if findings else tuple(labels),
        predictions=() if findings else tuple(predictions),
        confirmed=tuple(findings.confirmed) if findings else None,
        portrait=trial.recipe.portrait(model, data),
    )


def certify(
    *,
    labels: Sequence[int],
    predictions: Sequence[int],
    swapped_labels: Sequence[int],
    swapped_predictions: Sequence[int],
    natural_accuracy: float,
    bar: float,
    confirmed: float | None = None,
    measurements: Mapping[str, float] | None = None,
    limits: Mapping[str, tuple[float, float]] | None = None,
) -> Certificate:
    measurements, limits = dict(measurements or {}), dict(limits or {})
    held_out = len(labels)
    correct = int(np.equal(labels, predictions).sum())
    accuracy = correct / held_out
    # The exact chance of this many correct answers, or more, from natural features alone.
    p_value = float(bdtrc(correct - 1, held_out, natural_accuracy)) if natural_accuracy < 1 else None
    followed = np.equal(swapped_predictions, swapped_labels) & np.not_equal(swapped_predictions, predictions)

    reason = None
    if accuracy < bar:
        reason = f"its accuracy of {accuracy:.1%} is below the bar of {bar:.0%}"
    elif p_value is not None and p_value >= SIGNIFICANCE:
        reason = (
            f"{accuracy:.1%} on {held_out} inputs does not beat the {natural_accuracy:.0%} "
            f"that natural features allow (p = {p_value:.2g})"
        )
    elif confirmed is not None and confirmed < LEAST_CONFIRMED:
        reason = f"the measured truth held on only {confirmed:.0%} of the candidate inputs, and a third is needed"
    elif missed := out_of_limits(measurements, limits):
        name, (least, most) = missed[0], limits[missed[0]]
        reason = f"its {name.replace('_', ' ')} is {measurements[name]:.3f}, and must be from {least:g} to {most:g}"
    return Certificate(
        certified=reason is None,
        reason=reason,
        held_out=held_out,
        accuracy=accuracy,
        bar=bar,
        natural_accuracy=natural_accuracy,
        p_value=p_value,
        confirmed=confirmed,
        measurements=measurements,
        limits=limits,
        flip_rate=float(followed.mean()),
    )
