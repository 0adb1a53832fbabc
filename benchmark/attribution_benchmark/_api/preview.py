"""`benchmark preview`: some inputs of each of a task's trials. Nothing is trained."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from .._base.errors import BenchmarkError
from .._contracts.modality import modality_named
from .._contracts.planted import PlantedRegions
from .._contracts.task import Trial, truth_of
from .._engine.certify.preparer import Preparer
from .._engine.executors.local import LocalExecutor
from .._engine.open_trial import annotated, illustrate
from .._engine.plan.jobs import Job
from .._engine.step import Runtime
from .._engine.train.training import load_whole, own_part
from .._views.preview import Shown, preview


def preview_job(job: Job, out: Path, runtime: Runtime) -> str:
    """What to print."""
    shown = {}
    with closing(LocalExecutor(runtime)) as executor:
        preparer = Preparer(runtime.store, executor, runtime.progress)
        for group in job.groups:
            for trial in group:
                show = _planted_inputs if isinstance(truth_of(trial), PlantedRegions) else _measured_inputs
                shown[trial.name] = show(replace(job, groups=[group]), trial, preparer, runtime)
    return preview(job.task.name, job.source.info.description, shown, out)


def _planted_inputs(job: Job, trial: Trial, preparer: Preparer, runtime: Runtime) -> list[Shown]:
    """Each input with what its truth says of it, or else in two classes."""
    data, modality = trial.data.build(job.source, runtime.progress), modality_named(job.task.modality)
    indices = range(min(job.samples or 1, data.size("test")))
    shown: list[Shown] = []
    if truth_of(trial).annotate(trial.recipe, None, data, trial.labelling, 0) is None:
        for index in indices:
            versions = [data.examples("test", [index], trial.labelling, swapped=swapped) for swapped in (False, True)]
            shown += sorted(
                ((each.labels[0], modality.illustrate(each, 0)) for each in versions), key=lambda pair: pair[0]
            )
        return shown
    model = None
    if weights := preparer.models.weights(job, trial):
        model = own_part(trial, load_whole(trial, data, runtime.store, weights, runtime.pick_device("cpu")))
    for index in indices:
        examples = data.examples("test", [index], trial.labelling)
        shown.append((examples.labels[0], illustrate(modality, *annotated(trial, data, model, examples, index), None)))
    return shown


def _measured_inputs(job: Job, trial: Trial, preparer: Preparer, runtime: Runtime) -> list[Shown]:
    """There is no region until the truth has been measured on the model."""
    if not all(preparer.models.weights(job, twin) for twin in job.trials):
        raise BenchmarkError(f"The truth of {job.task.name} is measured on its models. Run `benchmark train` first.")
    prepared = preparer.prepared(job, preparer.certified(job), uncertified=True).get(trial.name)
    if prepared is None:
        raise BenchmarkError(f"The truth of {job.task.name} holds on no input of trial {trial.name}.")
    opened, shown = prepared.load(runtime), []
    for index, answer in prepared.answers.items():
        examples, caption = opened.annotated(index)
        shown.append(
            (
                answer.target,
                illustrate(opened.modality, examples, caption or "The region is measured on the model.", None),
            )
        )
    return shown
