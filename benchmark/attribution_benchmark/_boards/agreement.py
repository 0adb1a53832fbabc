"""What belongs to a board's models and inputs, and not to any method. All its results must agree on it."""

from collections.abc import Iterator, Sequence

from .._contracts.metric import AcrossModels
from .._contracts.truth import Certificate
from .._scores.metric_lookup import across_models, standard_infos
from .._scores.standard_metrics import RECALL
from .._store.records import Result, TrialResult

CERTIFICATE_TOLERANCE = 0.005
"""Another machine may round a few held-out predictions the other way."""
_CONFIRMED_TOLERANCE, _CHANCE_TOLERANCE = 0.05, 2e-6


def standard_of(results: Sequence[Result]) -> Result | None:
    """Return the result that speaks for a board: the control with which most controls agree.

    Methods have no vote unless there is no control, so no number of submissions can outvote the controls.
    """
    complete = [result for result in results if result.summary and result.task.complete]
    complete.sort(key=lambda result: result.method.label)
    controls = [result for result in complete if result.method.control]
    voters = controls or complete

    def votes_for(candidate: Result) -> int:
        return sum(disagreement(voter, candidate) is None for voter in voters)

    return max(voters, key=votes_for, default=None)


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
        for fault in _input_disagreements(ours, theirs, judged, selecting):
            yield f"trial {ours.name} {fault}"


def _strata(result: Result) -> set[str]:
    return {trial.manipulation for trial in result.trials if trial.counted and trial.scores}


def _identity(trial: TrialResult) -> object:
    return trial.name, trial.manipulation, trial.pair, trial.unit, trial.factors


def _same_certificate(ours: Certificate, theirs: Certificate, across: AcrossModels | None = None) -> bool:
    exact = {"certified", "held_out", "bar", "natural_accuracy"}
    gaps = [(ours.accuracy or 0) - (theirs.accuracy or 0), (ours.flip_rate or 0) - (theirs.flip_rate or 0)]
    if across:
        gaps.append(ours.measurements.get(across.measurement, 0) - theirs.measurements.get(across.measurement, 0))
    return (
        ours.model_dump(include=exact) == theirs.model_dump(include=exact)
        and max(map(abs, gaps)) <= CERTIFICATE_TOLERANCE
        and abs((ours.confirmed or 0) - (theirs.confirmed or 0)) <= _CONFIRMED_TOLERANCE
    )


def _input_disagreements(
    ours: TrialResult, theirs: TrialResult, judged: set[str], selecting: set[str]
) -> Iterator[str]:
    first = ours.scores.samples if ours.scores else ()
    second = theirs.scores.samples if theirs.scores else ()
    if [sample.index for sample in first] != [sample.index for sample in second]:
        yield "explains other inputs"
    for mine, other in zip(first, second, strict=False):
        if (mine.label, mine.predicted, mine.edited) != (other.label, other.predicted, other.edited):
            yield f"gives sample {mine.index} another label, prediction or edit"
        if mine.unit != other.unit:
            yield f"gives sample {mine.index} another unit of evidence"
        # Results from earlier releases lack later standard metrics, and a selection has a budget of its own.
        selects = bool(selecting & {*mine.chance, *other.chance})
        exempt = {RECALL} if selects else set()
        for name in judged - exempt:
            if name in mine.chance and name in other.chance:
                if abs(mine.chance[name] - other.chance[name]) > _CHANCE_TOLERANCE:
                    yield f"gives sample {mine.index} another chance level for {name}"
            elif (name in mine.chance) != (name in other.chance) and name not in standard_infos():
                yield f"differs in whether {name} applies to sample {mine.index}"
