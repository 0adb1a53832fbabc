"""The truth of planted manipulations: where natural features say little, an accurate model must read the region."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

import torch
from scipy.special import bdtrc
from torch import nn

from .._base.errors import BenchmarkError
from .examples import ModifiedData, Split, chunks
from .model import Annotation, Findings, Model, ModelChecks
from .truth import Certificate, Evidence, TrialModel, Truth

SIGNIFICANCE = 0.001
"""The level at which a certified model beats natural features."""
LEAST_CONFIRMED = 1 / 3


class PlantedRegions(Truth):
    """The data's own regions. A model is certified by its accuracy, on inputs that played no part in its training."""

    def establish(self, data: Any, twins: Sequence[TrialModel]) -> Sequence[Evidence]:
        """Test each model, and choose the inputs on which nothing tells twins apart."""
        examined = self.examine(data, twins)
        all_targets = []
        if examined is None:
            all_findings = [_tested(data, twin) for twin in twins]
            inputs = _agreed_inputs(all_findings)
            for findings in all_findings:
                all_targets.append([findings.predictions[index] for index in inputs])
        else:
            all_findings = list(examined)
            inputs = _confirmed_inputs(all_findings)
            for twin in twins:
                _, predictions = predict(twin.recipe, twin.module, data, "test", twin.labelling, inputs)
                all_targets.append(predictions)

        evidence = []
        for twin, findings, targets in zip(twins, all_findings, all_targets, strict=True):
            certificate = self._certificate(data, twin, findings)
            portrait = _checks_of(twin.recipe).portrait(twin.module, data)
            evidence.append(
                Evidence(certificate=certificate, inputs=tuple(inputs), targets=tuple(targets), portrait=portrait)
            )
        return evidence

    def examine(self, data: Any, twins: Sequence[TrialModel]) -> Sequence[Findings] | None:
        """Measure the truth on each input, in place of the usual test. The default asks the recipes."""
        with torch.no_grad():
            examined = [_checks_of(twin.recipe).examine(twin.whole, data, twin.labelling) for twin in twins]
        if not all(examined):
            return None
        return [findings for findings in examined if findings]  # the filter only narrows the type

    def limits(self, recipe: Model) -> Mapping[str, tuple[float, float]]:
        return _checks_of(recipe).limits

    def annotate(
        self, recipe: Model, module: nn.Module | None, data: Any, labelling: int, index: int
    ) -> Annotation | None:
        return _checks_of(recipe).annotate(module, data, labelling, index)

    def _certificate(self, data: ModifiedData, twin: TrialModel, findings: Findings) -> Certificate:
        if twin.natural_accuracy is None:
            raise BenchmarkError("Planted regions need data whose spec gives `natural_accuracy`.")
        checks = _checks_of(twin.recipe)
        measurements = {**checks.measure(twin.module, data, twin.labelling), **findings.measurements}
        checked = Certificate.of_checks(len(findings.labels), measurements, self.limits(twin.recipe))
        certificate = certify(findings, twin.natural_accuracy, twin.bar, checked)
        caveats = checks.caveats(certificate.accuracy or 0, measurements)
        return certificate.model_copy(update={"caveats": caveats})


def certify(findings: Findings, natural_accuracy: float, bar: float, checked: Certificate) -> Certificate:
    """Add the test of accuracy to a certificate of the other checks."""
    held_out = len(findings.labels)
    correct = sum(label == predicted for label, predicted in zip(findings.labels, findings.predictions, strict=True))
    accuracy = correct / held_out
    p_value = chance_of(correct, held_out, natural_accuracy)
    swaps = zip(findings.predictions, findings.swapped_predictions, findings.swapped_labels, strict=True)
    followed = sum(before != after and after == wanted for before, after, wanted in swaps)
    confirmed = len(findings.confirmed) / findings.candidates if findings.candidates else None

    reason = checked.reason
    if accuracy < bar:
        reason = f"its accuracy of {accuracy:.1%} is below the threshold of {bar:.0%}"
    elif p_value is not None and p_value >= SIGNIFICANCE:
        reason = (
            f"{accuracy:.1%} on {held_out} inputs does not beat the {natural_accuracy:.0%} "
            f"that natural features allow (p = {p_value:.2g})"
        )
    elif confirmed is not None and confirmed < LEAST_CONFIRMED:
        reason = f"the measured truth held on only {confirmed:.0%} of the candidate inputs, and a third is needed"
    return Certificate(
        certified=reason is None,
        reason=reason,
        held_out=held_out,
        accuracy=accuracy,
        bar=bar,
        natural_accuracy=natural_accuracy,
        p_value=p_value,
        flip_rate=followed / held_out,
        confirmed=confirmed,
        measurements=checked.measurements,
        limits=checked.limits,
    )


def chance_of(correct: int, held_out: int, natural_accuracy: float) -> float | None:
    """Return the exact probability of this many correct answers, or more, from natural features alone.

    Return None if natural features allow perfect accuracy.
    """
    # bdtrc(k, n, p) is the binomial probability of more than k successes.
    return float(bdtrc(correct - 1, held_out, natural_accuracy)) if natural_accuracy < 1 else None


def predict(
    recipe: Model,
    module: nn.Module,
    data: ModifiedData,
    split: Split,
    labelling: int,
    indices: Sequence[int] | None = None,
    *,
    swapped: bool = False,
) -> tuple[list[int], list[int]]:
    """Return the labels of some inputs, or of a whole split, and the model's predictions."""
    labels: list[int] = []
    predictions: list[int] = []
    with torch.no_grad():
        if indices is None:
            indices = range(data.size(split))
        for batch in chunks(indices, recipe.batch_budget):
            examples = data.examples(split, batch, labelling, swapped=swapped)
            labels += examples.labels
            predictions += recipe.logits(module, examples).argmax(1).tolist()
    return labels, predictions


def _checks_of(recipe: Model) -> ModelChecks:
    return recipe if isinstance(recipe, ModelChecks) else ModelChecks()


def _tested(data: ModifiedData, twin: TrialModel) -> Findings:
    labels, predictions = predict(twin.recipe, twin.module, data, "test", twin.labelling)
    swapped_labels, swapped_predictions = predict(twin.recipe, twin.module, data, "test", twin.labelling, swapped=True)
    return Findings(
        labels=labels,
        predictions=predictions,
        swapped_labels=swapped_labels,
        swapped_predictions=swapped_predictions,
        candidates=0,
        confirmed=(),
        measurements={},
    )


def _confirmed_inputs(twins: Sequence[Findings]) -> list[int]:
    """Return the inputs on which the truth held for every twin, in the first twin's order."""
    inputs = []
    for index in twins[0].confirmed:
        if all(index in twin.confirmed for twin in twins):
            inputs.append(index)
    return inputs


def _agreed_inputs(twins: Sequence[Findings]) -> list[int]:
    """Return the inputs to explain, taking one from each class in turn.

    A lone model's mistakes are explained like any other input. Twins keep only the inputs on which
    their labels agree and their predictions agree, or `target` would tell a method which twin it has.
    """
    by_class = defaultdict(list)
    for index, label in enumerate(twins[0].labels):
        outcomes = {(twin.labels[index], twin.predictions[index]) for twin in twins}
        if len(outcomes) == 1:
            by_class[label].append(index)
    class_inputs = [by_class[label] for label in sorted(by_class, reverse=True)]
    turns = zip_longest(*class_inputs)  # a class that has run out gives None
    return [index for index in chain.from_iterable(turns) if index is not None]
