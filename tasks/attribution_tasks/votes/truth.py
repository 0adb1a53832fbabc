"""Measuring how much each mark matters to a trained model, and certifying twins by it."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Examples
from attribution_benchmark.models import Annotation, Findings, Model, chunks
from attribution_benchmark.truth import PlantedRegions, TrialModel

from ..shared.shapley import contribution_matrix, shapley_matrix
from .data import VotesDataset
from .rules import HEADS, MARKS, States, twins_of

MARGIN = 0.15
"""In logits: by how much a mark's absolute Shapley value must exceed that of each mark which it outranks."""
SUBSETS = np.array(list(product((0, 1), repeat=4)))
"""Which marks each version of an input keeps. The last keeps all."""
Logits = Callable[[Examples], NDArray[Any]]
_BATCH = 64


SHAPLEY = shapley_matrix(SUBSETS)
OTHER_DEFINITIONS = {
    "banzhaf": contribution_matrix(SUBSETS, [1 / 8] * 4),
    "removal": contribution_matrix(SUBSETS, [0, 0, 0, 1]),
}
"""A mark's mean effect over all subsets of the others alike; and its effect on the whole input alone."""


def outputs(model: Logits, data: VotesDataset, indices: Sequence[int], states: Sequence[States]) -> NDArray[Any]:
    """Return the model's outputs on these "test" inputs, each painted in the states at its position."""
    batch_outputs = []
    for batch_indices, rows in zip(chunks(indices, _BATCH), chunks(range(len(states)), _BATCH), strict=True):
        examples, _ = data.painted("test", batch_indices, [states[row] for row in rows])
        batch_outputs.append(model(examples))
    return np.concatenate(batch_outputs)


def subset_outputs(model: Logits, data: VotesDataset, head: int, indices: Sequence[int]) -> NDArray[Any]:
    """Return the outputs on every subset of each input's marks, with shape (inputs, 16, outputs).

    Absent marks were seen in training, so every version is an ordinary input.
    """
    versions: list[States] = []
    for index in indices:
        subset_states = SUBSETS * data.states("test", index, head)
        versions.extend(tuple(states) for states in subset_states.tolist())
    repeated_indices = np.repeat(indices, len(SUBSETS)).tolist()
    return outputs(model, data, repeated_indices, versions).reshape(len(indices), len(SUBSETS), -1)


def examine_twins(trunk: Logits, data: VotesDataset, head: int) -> dict[int, Findings]:
    """Test a head and its twin. They share their inputs, so each passes through the backbone once."""
    first, _ = twins_of(head)
    held_out = range(data.candidates, data.size("test"))
    states = np.array([data.states("test", index) for index in held_out])
    # Reversing every vote reverses z. The switch has no vote.
    signs = [-1 if HEADS[first].votes(mark) else 1 for mark in range(4)]
    plain = outputs(trunk, data, held_out, states.tolist())
    swapped = outputs(trunk, data, held_out, (states * signs).tolist())
    candidate_outputs = subset_outputs(trunk, data, first, range(data.candidates))
    confirmed, measurements = _confirm(data, first, candidate_outputs)

    findings = {}
    for twin in twins_of(first):
        z = np.array([HEADS[twin].z(tuple(row)) for row in states.tolist()])
        decided = z != 0  # a tied vote has no label
        labels = (z[decided] > 0).astype(int)
        findings[twin] = Findings(
            labels=labels.tolist(),
            predictions=_logits(plain, twin)[decided].argmax(1).tolist(),
            swapped_labels=(1 - labels).tolist(),
            swapped_predictions=_logits(swapped, twin)[decided].argmax(1).tolist(),
            candidates=data.candidates,
            confirmed=confirmed,
            measurements=measurements,
        )
    return findings


def _logits(all_heads: NDArray[Any], head: int) -> NDArray[Any]:
    return all_heads[..., 2 * head : 2 * head + 2]


def _confirm(data: VotesDataset, first: int, candidate_outputs: NDArray[Any]) -> tuple[list[int], dict[str, float]]:
    """Return the candidates on which both twins are right and keep their rule, and how often definitions differ.

    The latter is, for each of `OTHER_DEFINITIONS`, the share of confirmed pairs that it reverses or ties.
    """
    confirmed = []
    reversals: dict[str, list[bool]] = {name: [] for name in OTHER_DEFINITIONS}
    for index, versions in enumerate(candidate_outputs):
        states = data.states("test", index, first)
        label = int(HEADS[first].z(states) > 0)
        twins = [(_logits(versions, head), HEADS[head].outranking(states)) for head in twins_of(first)]
        both_right = all(logits[-1].argmax() == label for logits, _ in twins)
        if not both_right:
            continue
        both_keep_rule = all(_leads(logits[:, label] @ SHAPLEY, pairs).min() >= MARGIN for logits, pairs in twins)
        if not both_keep_rule:
            continue
        confirmed.append(index)
        for name, definition in OTHER_DEFINITIONS.items():
            for logits, pairs in twins:
                leads = _leads(logits[:, label] @ definition, pairs)
                reversals[name] += (leads <= 0).tolist()
    shares = {f"{name}_reverses": float(np.mean(flags)) for name, flags in reversals.items() if flags}
    return confirmed, shares


def _leads(values: NDArray[Any], pairs: Sequence[tuple[int, int]]) -> NDArray[Any]:
    return np.array([abs(values[heavier]) - abs(values[lighter]) for heavier, lighter in pairs])


def annotation(model: Logits | None, data: VotesDataset, head: int, index: int) -> Annotation:
    """Return an input's caption and the tags of its marks. `model` gives one head's two logits."""
    states = data.states("test", index, head)
    _, (masks,) = data.painted("test", [index], [states])
    votes = ", ".join(f"{name}={state:+}" for name, state in zip(MARKS, states, strict=True))
    rule = f"z = {HEADS[head].formula}. Here {votes}."
    if model is None:
        return Annotation(
            f"{rule} Run `benchmark train` to see the measured values.", dict(zip(MARKS, masks, strict=True))
        )
    (logits,) = subset_outputs(model, data, head, [index])
    values = logits[:, logits[-1].argmax()] @ SHAPLEY
    tags = {}
    for name, value, mask in zip(MARKS, values, masks, strict=True):
        rounded = round(value, 1) + 0.0  # adding 0.0 turns -0.0 into 0.0
        tags[f"{name} {rounded:+.1f}"] = mask
    return Annotation(f"{rule} Each patch or word shows its measured Shapley value.", tags)


class MeasuredVotes(PlantedRegions):
    """Each mark's exact Shapley value on each input. An input counts only if both twins keep their rule on it."""

    def examine(self, data: VotesDataset, twins: Sequence[TrialModel]) -> Sequence[Findings]:
        first = twins[0]
        findings = examine_twins(_on_arrays(first.recipe, first.whole), data, first.labelling)
        if any(twin.whole is not first.whole or twin.labelling not in findings for twin in twins):
            raise BenchmarkError("The twins of a votes task must be the two heads of one rule, on one backbone.")
        return [findings[twin.labelling] for twin in twins]

    def annotate(
        self, recipe: Model, module: nn.Module | None, data: VotesDataset, labelling: int, index: int
    ) -> Annotation:
        model = None if module is None else _on_arrays(recipe, module)
        return annotation(model, data, labelling, index)


def _on_arrays(recipe: Model, module: nn.Module) -> Logits:
    @torch.no_grad()
    def logits(examples: Examples) -> NDArray[Any]:
        return recipe.logits(module, examples).cpu().double().numpy()

    return logits
