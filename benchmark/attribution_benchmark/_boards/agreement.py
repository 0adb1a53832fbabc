"""What belongs to a board's models and inputs, and not to any method. All its results must agree on it."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from .._contracts.metric import AcrossModels
from .._contracts.truth import Certificate
from .._scores.evidence import Evidence
from .._scores.metric_lookup import across_models, standard_infos
from .._scores.standard_metrics import RECALL
from .._store.records import Result, TrialResult
from .._store.samples import SampleTable

CERTIFICATE_TOLERANCE = 0.005
"""Another machine may round a few held-out predictions the other way."""
_CONFIRMED_TOLERANCE, _CHANCE_TOLERANCE = 0.05, 2e-6
_EXACT_FIELDS = attrgetter("certified", "held_out", "bar", "natural_accuracy")
_COLUMNS_OF_THE_BOARD: list[tuple[Callable[[SampleTable], tuple[Any, ...]], str]] = [
    (lambda samples: (samples.labels, samples.predicted, samples.edited), "label, prediction or edit"),
    (lambda samples: (samples.units,), "unit of evidence"),
]


def standard_of(results: Sequence[Result]) -> Result | None:
    """Return the result that speaks for a board: the control with which most controls agree.

    Methods have no vote unless there is no control, so no number of submissions can outvote the controls.
    """
    complete = [result for result in results if result.summary and result.task.complete]
    complete.sort(key=lambda result: result.method.label)
    controls = [result for result in complete if result.method.control]
    voters = controls or complete

    standard, most_votes = None, -1
    for candidate in voters:
        votes = sum(disagreement(voter, candidate) is None for voter in voters)
        if votes == len(voters):
            return candidate
        if votes > most_votes:
            standard, most_votes = candidate, votes
    return standard


def disagreement(result: Result, standard: Result) -> str | None:
    """Return the first way in which `result` differs. It completes a sentence that starts with the result's name."""
    return next(_disagreements(result, standard), None)


def _disagreements(result: Result, standard: Result) -> Iterator[str]:
    described = {"name", "version", "modality", "headline", "ranked", "complete", "own_data", "metrics"}
    if result.task.model_dump(include=described) != standard.task.model_dump(include=described):
        yield "it describes the task differently"
    if (
        result.source.name != standard.source.name
        or result.source.digest != standard.source.digest
        or result.scoring_version != standard.scoring_version
    ):
        yield "it was scored on other data, or under other scoring rules"
    lacking = _strata(standard) - _strata(result)
    if lacking:
        yield f"it has no certified trial of {', '.join(sorted(lacking))}"
    if list(map(_identity, result.trials)) != list(map(_identity, standard.trials)):
        yield "it has other trials"
    judged = {*standard_infos()}
    for metric in standard.metrics:
        if metric.name in standard.task.metrics and not metric.for_selections:
            judged.add(metric.name)
            judged.update(metric.key(reading) for reading in metric.readings)
    across = across_models(standard.task.headline)
    selecting = {metric.name for metric in standard.metrics if metric.for_selections}
    for ours, theirs in zip(result.trials, standard.trials, strict=False):
        if ours.weights != theirs.weights:
            yield f"trial {ours.name} has other weights; share models with `benchmark cache export` and `import`"
        if ours.counted != theirs.counted or not _same_certificate(ours.certificate, theirs.certificate, across):
            yield f"trial {ours.name} has another certificate for the same weights"
        fault = _input_disagreement(ours, theirs)
        if fault:
            yield f"trial {ours.name} {fault}"
    yield from _chance_disagreements(Evidence(result.trials), Evidence(standard.trials), sorted(judged), selecting)


def _strata(result: Result) -> set[str]:
    return {trial.manipulation for trial in result.trials if trial.counted and trial.scores}


def _identity(trial: TrialResult) -> object:
    return trial.name, trial.manipulation, trial.pair, trial.unit, trial.factors


def _same_certificate(ours: Certificate, theirs: Certificate, across: AcrossModels | None = None) -> bool:
    gaps = [(ours.accuracy or 0) - (theirs.accuracy or 0), (ours.flip_rate or 0) - (theirs.flip_rate or 0)]
    if across:
        gaps.append(ours.measurements.get(across.measurement, 0) - theirs.measurements.get(across.measurement, 0))
    return (
        _EXACT_FIELDS(ours) == _EXACT_FIELDS(theirs)
        and max(map(abs, gaps)) <= CERTIFICATE_TOLERANCE
        and abs((ours.confirmed or 0) - (theirs.confirmed or 0)) <= _CONFIRMED_TOLERANCE
    )


def _input_disagreement(ours: TrialResult, theirs: TrialResult) -> str | None:
    if ours.scores is None or theirs.scores is None:
        return None if ours.scores is theirs.scores else "explains other inputs"
    first, second = ours.scores.samples, theirs.scores.samples
    if first.indices != second.indices:
        return "explains other inputs"
    for columns_of, what in _COLUMNS_OF_THE_BOARD:
        if columns_of(first) != columns_of(second):
            ours_by_sample = zip(*columns_of(first), strict=True)
            theirs_by_sample = zip(*columns_of(second), strict=True)
            rows = zip(first.indices, ours_by_sample, theirs_by_sample, strict=True)
            index = next(index for index, our_row, their_row in rows if our_row != their_row)
            return f"gives sample {index} another {what}"
    return None


def _chance_disagreements(ours: Evidence, theirs: Evidence, judged: list[str], selecting: set[str]) -> Iterator[str]:
    """Compare the chance levels of two results that have the same inputs."""
    our_levels = ours.chances(*judged)
    their_levels = theirs.chances(*judged)
    is_other = abs(our_levels - their_levels) > _CHANCE_TOLERANCE
    if selecting:  # a selection has a budget of its own
        selects = ~np.isnan([ours.chances(*selecting), theirs.chances(*selecting)]).all((0, 1))
        is_other[judged.index(RECALL), selects] = False
    # Results from earlier releases lack later standard metrics.
    is_the_tasks = np.array([name not in standard_infos() for name in judged])
    applies_otherwise = (np.isnan(our_levels) != np.isnan(their_levels)) & is_the_tasks[:, None]
    for position, row in np.argwhere((is_other | applies_otherwise).T):
        trial, index = ours.sample_at(position)
        if is_other[row, position]:
            yield f"trial {trial} gives sample {index} another chance level for {judged[row]}"
        else:
            yield f"trial {trial} differs in whether {judged[row]} applies to sample {index}"
