"""The published scores that ship in the package, and whether they describe a given run.

`scripts/ship_scores.py` writes them from the leaderboard. They let a run rank a method without scoring its rivals,
and spare it the controls, whose scores are the same for everyone.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.files import slug
from .._base.spec import Spec
from .._contracts.metric import PRECISION, MetricInfo
from .._store.migrations import upgraded_published_board
from .._store.record_files import read_json
from .._store.records import Estimate, MethodInfo, Result, TrialResult
from .._store.row_name import RowName
from .comparison import may_lead, models_and_inputs
from .evidence import Evidence, counted
from .intervals import Array
from .metric_lookup import metrics_of
from .standard_metrics import PAPER_METRICS
from .summary import best_readings, estimates_from, reading_keys


class PublishedMethod(Spec):
    name: str
    arguments: dict[str, str]
    headline: Estimate
    units: Mapping[str, Mapping[str, float]]
    """For each stratum, each unit's mean headline. Ranks are paired over these."""
    divisions: tuple[int, ...] = ()
    """The compute budgets at which it stands for its method. There may be none."""
    may_lead: bool = True
    scores: dict[str, list[float | None]] = Field(default_factory=dict)
    """Each sample's score on the `reported_metrics`, in every reading, in the order of the controls' samples.
    These give paired differences, and a comparison with a run on part of the task."""
    estimates: dict[str, Estimate] = Field(default_factory=dict)
    """Of the metrics that tables show."""
    readings: dict[str, str] = Field(default_factory=dict)
    passes: float | None = None
    fit_passes: float = 0

    @property
    def row_name(self) -> RowName:
        return RowName(self.name, tuple(self.arguments.items()))

    def sample_scores(self, metric: MetricInfo) -> Array | None:
        """Return each sample's score in the reading that counts, with NaN where the metric does not apply."""
        key = reading_keys(self.readings, [metric]).get(metric.name, metric.name)
        return np.array(self.scores[key], dtype=float) if key in self.scores else None


class PublishedBoard(Spec):
    format: Literal["published-board"] = "published-board"
    format_version: Literal[2] = 2
    methods: dict[str, PublishedMethod]
    controls: tuple[Result, ...]

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        return upgraded_published_board(stored)


def board_name(result: Result) -> str:
    """Name a result's board, which holds one version of a task and of the scoring rules, on one source."""
    return f"{slug(result.task.name)}-v{result.task.version}.{result.scoring_version}-{slug(result.source.digest[:8])}"


@cache
def published_board(name: str) -> PublishedBoard | None:
    for entry in registry.entries("score_folder").values():
        file = entry.load() / f"{name}.json.gz"
        if file.exists():
            try:
                return PublishedBoard.model_validate(read_json(file))
            except (BenchmarkError, ValueError) as error:
                raise BenchmarkError(
                    f"{file}, which holds published scores, is damaged. Reinstall the package that it came with."
                ) from error
    return None


def published_methods(result: Result) -> Mapping[str, PublishedMethod]:
    """Return the published methods, with their scores on this result's very models and inputs, if they have any."""
    board = published_board(board_name(result))
    if board is None or not _is_of_the_task(result, board.controls[0]):
        return {}
    standard = board.controls[0]
    if models_and_inputs(standard) == models_and_inputs(result):
        return board.methods
    positions = {sample: position for position, sample in enumerate(_samples_of(standard))}
    wanted = _samples_of(result)
    has_scores = all(method.scores for method in board.methods.values())
    if not has_scores or not all(sample in positions for sample in wanted):
        return {}
    chosen = [positions[sample] for sample in wanted]
    evidence = Evidence(counted(result.trials))
    return {label: _on_a_part(method, chosen, evidence, result) for label, method in board.methods.items()}


def reported_metrics(result: Result) -> list[MetricInfo]:
    """Return the metrics that a paper reports: those of Zhou et al., or else the headline and those that check it."""
    headline = result.task.headline
    known = metrics_of(result)
    if headline == PRECISION:
        return [known[metric.name] for metric in PAPER_METRICS]
    return [known[headline], *(metric for metric in known.values() if metric.checks == headline)]


def _samples_of(result: Result) -> list[tuple[str, str, int]]:
    evidence = Evidence(counted(result.trials))
    samples = []
    for trial, table in zip(evidence.trials, evidence.samples, strict=True):
        samples += [(trial.name, trial.weights, index) for index in table.indices]
    return samples


def _on_a_part(method: PublishedMethod, chosen: list[int], evidence: Evidence, result: Result) -> PublishedMethod:
    """Return what a method would score if it were run as `result` was, on the `chosen` samples alone."""
    rows = {key: np.array(scores, dtype=float)[chosen] for key, scores in method.scores.items()}
    metrics = reported_metrics(result)
    readings = best_readings(evidence.groups, lambda *keys: np.array([rows[key] for key in keys]), metrics)
    keys = reading_keys(readings, metrics)
    scores = np.array([rows.get(keys.get(metric.name, metric.name), [np.nan] * len(chosen)) for metric in metrics])
    chances = evidence.chances(*(metric.name for metric in metrics))
    estimates = estimates_from(evidence.groups, metrics, scores, chances)
    headline = result.task.headline
    changes = {
        "headline": estimates[headline],
        "estimates": estimates,
        "readings": readings,
        "scores": {key: row.tolist() for key, row in rows.items()},
        "units": evidence.groups.unit_means(rows[keys.get(headline, headline)]),
        "may_lead": may_lead(estimates, metrics),
    }
    return method.model_copy(update=changes)


def published_control(unscored: Result, inputs: Mapping[str, Sequence[int]]) -> Result | None:
    """Return the published result of a control, if its code, models, certificates and `inputs` are all the run's."""
    board = published_board(board_name(unscored))
    if board is None or not unscored.task.complete:
        return None
    for result in board.controls:
        if _identity(result.method) != _identity(unscored.method) or not _is_of_the_task(unscored, result):
            continue
        explained = {}
        for trial in result.trials:
            if trial.scores:
                explained[trial.name] = trial.scores.samples.indices
        same_inputs = explained == {name: list(indices) for name, indices in inputs.items()}
        if same_inputs and list(map(_model, result.trials)) == list(map(_model, unscored.trials)):
            return result
    return None


def _is_of_the_task(result: Result, standard: Result) -> bool:
    """Return whether a result is of the standard's task and data, with all of its trials or some."""

    def description(record: Result) -> object:
        wording = {"model", "remarks", "failures"}  # which a release may change
        return record.task.model_dump(exclude={"complete", *wording}), record.source.digest

    specs = {trial.name: (trial.manipulation, trial.spec) for trial in standard.trials}
    has_its_trials = all(specs.get(trial.name) == (trial.manipulation, trial.spec) for trial in result.trials)
    return has_its_trials and description(result) == description(standard)


def _identity(method: MethodInfo) -> object:
    return method.identity, method.parameters


def _model(trial: TrialResult) -> object:
    """Return what identifies a trial's model.

    The measurements are left out: they follow from the weights, and their last digits from the processor.
    So is the reason for a failure, which a release may word differently.
    """
    certificate = trial.certificate.model_dump(exclude={"measurements", "reason"})
    return trial.name, trial.unit, trial.weights, trial.counted, certificate
