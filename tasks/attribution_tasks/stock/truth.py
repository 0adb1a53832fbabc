"""The ground truth of a pretrained model: each part's Shapley value, under two meanings of absence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import not_
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from torch import nn

from attribution_benchmark.data import Examples
from attribution_benchmark.models import Annotation, Certificate, Model
from attribution_benchmark.truth import Evidence, TrialModel, Truth

from .measuring import Measurement, PartedData, class_to_explain, measure, outputs_with_only, spread

FEWEST_INPUTS = 10
_COUNTED, _MARGIN = "inputs_that_count", "margin"
_RECHECKED = 8
_DOUBTFUL_SHARE = 0.2
"""Of an input's largest Shapley value. It stands for the margin where the truth has none."""
_CAPTION = "Each number is a part's Shapley value: what it adds to the class's logit. The parts that lead are outlined."

_PARTS = {
    "collage": ("the photographs in a collage of your images", "photograph", "whole images, or regions within one"),
    "sentences": ("the sentences of your texts", "sentence", "the words within a sentence"),
    "words": ("the words of your texts", "word", "phrases, or pieces of words"),
    "columns": ("the columns in a row of your table", "column", "global feature importance, or causal effects"),
}
"""For each kind of part: what is ranked, what one is called, and what the test says nothing about."""


class MeasuredParts(Truth):
    """A pair of parts is confirmed if one leads the other by more than the sampling error, whatever absence means.

    An input counts if each model has a pair that counts on it.
    """

    margin: float | None = Field(default=None, gt=0)
    """A lead to exceed as well: in logits, or else as a share of their spread over the background."""
    of_spread: bool = False
    by_size: bool = False
    """Whether parts are ordered without their signs."""
    opposed: bool
    """Whether there are twins, and a pair counts only if they confirm it in opposite orders."""
    wanted: int
    """It stops once so many inputs count."""
    # Released truths have no keys for the following, so their defaults are left out of the JSON.
    twins: bool = Field(default=False, exclude_if=not_)
    """Whether there are twins, each of which is scored on all the pairs that it confirms."""
    classes: tuple[int, ...] | None = Field(default=None, exclude_if=not_)
    """The classes that may be explained. The default is all."""
    first: int = Field(default=0, exclude_if=not_)
    """The index of the first input to try."""

    @property
    def has_twins(self) -> bool:
        return self.twins or self.opposed

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"opposed-twin"} if self.has_twins else ())

    def limits(self, recipe: Model) -> Mapping[str, tuple[float, float]]:
        return {_COUNTED: (FEWEST_INPUTS, max(self.wanted, FEWEST_INPUTS))}

    def remarks(self, part: str, on_the_model: Sequence[str]) -> tuple[str, ...]:
        ranked, noun, untested = _PARTS.get(part, ("the parts of an input", "part", "anything finer than a part"))
        signs = "by magnitude" if self.by_size else "with their signs"
        return (
            f"What was tested: whether a method ranks {ranked} as your model does. Each {noun}'s Shapley value was "
            f"measured on the model, under two meanings of absence. A pair of {noun}s is confirmed if both clearly "
            f"rank it the same way, {signs}.",
            "The score is rank agreement on confirmed pairs: 100 if all are in the model's order, 0 for chance, and "
            "-100 if all are reversed. A control is a trivial map, such as random noise.",
            *on_the_model,
            f"Not tested: {untested}; other models or data; and whether the model's predictions are right.",
        )

    def establish(
        self, data: PartedData, twins: Sequence[TrialModel], known: Mapping[int, list[Measurement] | None] | None = None
    ) -> Sequence[Evidence]:
        """`known` holds what `measure_input` has already returned, by index."""
        margins = self.margins(data, twins)
        counted: dict[int, list[Measurement]] = {}
        tried = 0
        candidates = range(self.first, data.size("test"))
        with data.progress.bar("Measuring the truth", min(self.wanted, len(candidates))) as advance:
            for index in candidates:
                if known and index in known:
                    measurements = known[index]
                else:
                    measurements = self.measure_input(data, index, twins, margins)
                if measurements:
                    counted[index] = measurements
                advance(bool(measurements) or not self.opposed)
                tried += 1
                if len(counted) == self.wanted:
                    break

        evidence = []
        for position, margin in enumerate(margins):
            values = tuple(by_twin[position] for by_twin in counted.values())
            evidence.append(
                Evidence(
                    certificate=self._certificate(twins[position].recipe, len(counted), tried, margin),
                    inputs=tuple(counted),
                    targets=tuple(measurement["target"] for measurement in values),
                    values=values,
                    units=tuple(data.unit(index) for index in counted),
                )
            )
        return evidence

    def measure_input(
        self, data: PartedData, index: int, twins: Sequence[TrialModel], margins: Sequence[float | None]
    ) -> list[Measurement] | None:
        """Return each model's measurement on one input, or None if the input does not count."""
        target = class_to_explain(data, index, twins, self.classes)
        return measure(data, index, twins, target, margins, by_size=self.by_size, opposed_only=self.opposed)

    def margins(self, data: PartedData, twins: Sequence[TrialModel]) -> list[float | None]:
        """Return each model's margin, in logits."""
        if self.margin is not None and self.of_spread:
            return [self.margin * spread(data, twin) for twin in twins]
        return [self.margin] * len(twins)

    def _certificate(self, recipe: Model, counted: int, tried: int, margin: float | None) -> Certificate:
        measurements: dict[str, float] = {_COUNTED: counted}
        if margin is not None:
            measurements[_MARGIN] = margin
        certificate = Certificate.of_checks(tried, measurements, self.limits(recipe))
        pair = "that the twins order oppositely" if self.opposed else "of which one clearly matters more"
        reason = f"only {counted} of {tried} inputs have two parts {pair}, and {FEWEST_INPUTS} such pairs are needed"
        changes = {"confirmed": counted / max(tried, 1), "reason": None if certificate.certified else reason}
        return certificate.model_copy(update=changes)

    def doubt(self, data: PartedData, twins: Sequence[TrialModel], shipped: Sequence[Evidence]) -> str | None:
        """Check, on inputs from first to last, that the shipped values sum to the effect of removing every part."""
        for twin, evidence in zip(twins, shipped, strict=True):
            rows = list(zip(evidence.inputs, evidence.targets, evidence.values, strict=True))
            gaps, allowed = [], []
            for index, target, measurement in rows[:: max(len(rows) // _RECHECKED, 1)]:
                values = np.array(measurement["shapley"])[0]  # the first row is by removal
                all_and_none = np.array([[True], [False]]).repeat(len(values), axis=1)
                with_all, with_none = outputs_with_only(data, index, twin, target, all_and_none)
                gaps.append(abs(with_all - with_none - values.sum()))
                # An error of half a margin in each part could turn a confirmed pair. Such errors add in quadrature.
                margin = evidence.certificate.measurements.get(_MARGIN, _DOUBTFUL_SHARE * abs(values).max())
                allowed.append(margin / 2 * np.sqrt(len(values)))
            if gaps and not np.mean(gaps) < np.mean(allowed):
                return f"the sum of an input's Shapley values here is {np.mean(gaps):.2f} from the shipped one"
        return None

    def reveal(self, examples: Examples, values: Sequence[Mapping[str, Any]]) -> Examples:
        assert examples.truth is not None
        regions, truths, ideals, rivals, tags = [], [], [], [], []
        for given, measurement in zip(examples.truth, values, strict=True):
            marks = given["marks"]
            pairs = np.array(measurement["pairs"])
            shapley = np.array(measurement["shapley"])

            # The effective region is the parts that lead in some pair, and trail in none.
            leaders = np.setdiff1d(pairs[:, 0], pairs[:, 1])
            regions.append(marks[leaders].any(0))

            truth = {**given, "outranking": pairs}
            if measurement.get("opposed_pairs"):
                truth["opposed_pairs"] = np.array(measurement["opposed_pairs"])
            if not self.by_size:
                truth["signed"] = np.array(True)
            truths.append(truth)

            ideals.append(self._best_map(marks, shapley))
            if self.has_twins:
                rivals.append(self._best_map(marks, np.array(measurement["rival"])))

            # A mapping's keys must differ, and equal values may stand on two parts, so the keys end in spaces.
            means = shapley.mean(0)
            form = "+.2f" if abs(means).max() >= 0.1 else "+.2g"
            tags.append({f"{value:{form}}{' ' * part}": marks[part] for part, value in enumerate(means)})
        labels = [measurement["target"] for measurement in values]
        return replace(
            examples, labels=labels, regions=regions, truth=truths, ideal=ideals, rival=rivals or None, tags=tags
        )

    def _best_map(self, marks: NDArray[Any], shapley: NDArray[Any]) -> NDArray[Any]:
        """Return the ideal attribution map. No value is negative, so both readings give it one score."""
        amounts = (abs(shapley) if self.by_size else shapley).mean(0)
        sizes = marks.reshape(len(marks), -1).sum(1)
        return np.tensordot((amounts - min(amounts.min(), 0)) / sizes, marks, 1)

    def annotate(self, recipe: Model, module: nn.Module | None, data: Any, labelling: int, index: int) -> Annotation:
        return Annotation(_CAPTION, {})
